# SPDX-License-Identifier: MIT

add_library(vnpu_posix STATIC atomic_file.cpp files.cpp outputs.cpp)
target_include_directories(vnpu_posix PUBLIC ${PROJECT_SOURCE_DIR}/umd)
