# SPDX-License-Identifier: MIT
# What find_package(vnpu) reads: the targets vnpu::vnpu, vnpu::ops, vnpu::graph and vnpu::cc, and
# the functions that build tile kernels.

include(${CMAKE_CURRENT_LIST_DIR}/vnpu-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/add-kernels.cmake)
