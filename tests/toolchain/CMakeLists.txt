# SPDX-License-Identifier: MIT

vnpu_add_test(vnpu-toolchain-tests HOST
    SOURCES compiler_test.cpp fatbin_test.cpp
    LIBRARIES vnpu_cc_system vnpu_fatbin)
vnpu_add_kernels(vnpu-toolchain-tests language_kernels SOURCES kernels/language.cpp)
target_compile_definitions(vnpu-toolchain-tests PRIVATE VNPU_CC="$<TARGET_FILE:vnpu-cc>")

vnpu_add_test(vnpu-kernel-language-tests GUEST SOURCES language_test.cpp LIBRARIES vnpu)
vnpu_add_kernels(vnpu-kernel-language-tests optimised_kernels SOURCES kernels/language.cpp)
vnpu_add_kernels(vnpu-kernel-language-tests debug_kernels SOURCES kernels/language.cpp
    OPTIONS -O0 -g)
