# SPDX-License-Identifier: MIT

add_subdirectory(fatbin)
add_subdirectory(toolchain)
add_subdirectory(helper)
add_subdirectory(jit)
