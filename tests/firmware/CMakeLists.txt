# SPDX-License-Identifier: MIT

vnpu_add_test(firmware_test HOST
    SOURCES commands_test.cpp queues_test.cpp scheduling_test.cpp
    LIBRARIES vnpu_test_rig)
