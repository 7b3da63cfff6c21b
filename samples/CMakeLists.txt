# SPDX-License-Identifier: MIT

add_subdirectory(runtime)
add_subdirectory(models)
