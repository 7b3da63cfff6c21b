# SPDX-License-Identifier: MIT

add_library(vnpu_device SHARED
    block.cpp
    chip.cpp
    compute_engine.cpp
    control_bus.cpp
    control_core.cpp
    copy_engine.cpp
    cpu_share.cpp
    debug/code_objects.cpp
    debug/gdb_packets.cpp
    debug/gdb_stub.cpp
    debug/target.cpp
    engine.cpp
    mmu.cpp
    run_control.cpp
    system_memory.cpp
    thermal.cpp
    tile.cpp
    tile_memory.cpp
    tlb.cpp
    vnpu_device.cpp
    worker_pool.cpp)
set_target_properties(vnpu_device PROPERTIES OUTPUT_NAME vnpu-device)
target_include_directories(vnpu_device PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(vnpu_device PUBLIC vnpu_headers PRIVATE vnpu_cpu vnpu_datapath Threads::Threads)
