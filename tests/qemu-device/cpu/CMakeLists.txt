# SPDX-License-Identifier: MIT

vnpu_add_test(vnpu-cpu-tests HOST
    SOURCES differential_test.cpp execution_test.cpp instruction_set.cpp memory_test.cpp
            operands.cpp reference.cpp
    LIBRARIES vnpu_cpu fmt::fmt Threads::Threads)
