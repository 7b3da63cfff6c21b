# SPDX-License-Identifier: MIT
# The presets' toolchain: the clang of Debian 12, that of Debian 13, or else the one on PATH.

find_program(CMAKE_CXX_COMPILER NAMES clang++-15 clang++-19 clang++ REQUIRED)
string(REGEX MATCH "-[0-9]+$" vnpu_clang_suffix ${CMAKE_CXX_COMPILER})
find_program(CMAKE_C_COMPILER clang${vnpu_clang_suffix} REQUIRED)
set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld${vnpu_clang_suffix})
