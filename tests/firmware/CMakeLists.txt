# SPDX-License-Identifier: MIT

vnpu_add_test(vnpu-firmware-tests HOST ASAN TSAN
    SOURCES commands_test.cpp queues_test.cpp scheduling_test.cpp
    LIBRARIES vnpu_test_rig)
