# SPDX-License-Identifier: MIT

vnpu_add_test(vnpu-toolchain-tests HOST
    SOURCES compiler_test.cpp fatbin_test.cpp
    LIBRARIES vnpu_cc_system vnpu_fatbin)
vnpu_add_kernels(vnpu-toolchain-tests language_kernels SOURCES kernels/language.cpp)
target_compile_definitions(vnpu-toolchain-tests PRIVATE VNPU_CC="$<TARGET_FILE:vnpu-cc>")
