# SPDX-License-Identifier: MIT

vnpu_add_pytest(-m "not slow")
vnpu_lint_riscv_sources(binding_kernels SOURCES kernels.cpp)
