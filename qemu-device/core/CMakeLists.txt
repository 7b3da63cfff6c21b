# SPDX-License-Identifier: MIT

add_library(vnpu_device SHARED
    chip.cpp cpu_share.cpp run_control.cpp vnpu_device.cpp worker_pool.cpp
    control/control_bus.cpp control/control_core.cpp control/thermal.cpp
    debug/code_objects.cpp debug/gdb_packets.cpp debug/gdb_stub.cpp debug/target.cpp
    engines/block.cpp engines/compute_engine.cpp engines/copy_engine.cpp engines/engine.cpp
    engines/tile.cpp
    memory/mmu.cpp memory/system_memory.cpp memory/tile_memory.cpp memory/tlb.cpp)
set_target_properties(vnpu_device PROPERTIES OUTPUT_NAME vnpu-device)
target_include_directories(vnpu_device PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(vnpu_device PUBLIC vnpu_headers PRIVATE vnpu_cpu vnpu_datapath Threads::Threads)
