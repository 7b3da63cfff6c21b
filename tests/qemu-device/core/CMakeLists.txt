# SPDX-License-Identifier: MIT

add_library(vnpu_test_rig STATIC rig.cpp)
target_include_directories(vnpu_test_rig PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(vnpu_test_rig PUBLIC vnpu_sim_board PRIVATE vnpu_fatbin Catch2::Catch2)
vnpu_add_kernels(vnpu_test_rig rig_kernels SOURCES rig_kernels.cpp)

vnpu_add_test(vnpu-core-tests HOST ASAN TSAN
    SOURCES gdb_stub_test.cpp injection_test.cpp memory_test.cpp registers_test.cpp tiles_test.cpp
            # The library exports only its C interface.
            ${PROJECT_SOURCE_DIR}/qemu-device/core/debug/gdb_packets.cpp
            ${PROJECT_SOURCE_DIR}/qemu-device/core/control/thermal.cpp
    LIBRARIES vnpu_test_rig)
