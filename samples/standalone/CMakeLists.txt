# SPDX-License-Identifier: MIT
# A project of its own, to copy: it needs an installed SDK, and nothing of this tree.
cmake_minimum_required(VERSION 3.25)
project(scale LANGUAGES CXX)

find_package(vnpu 0.1 REQUIRED)

add_executable(scale main.cpp)
target_compile_features(scale PRIVATE cxx_std_20)
target_link_libraries(scale PRIVATE vnpu::vnpu)
vnpu_add_kernels(scale scale_kernels SOURCES kernels.cpp)
