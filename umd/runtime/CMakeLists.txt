# SPDX-License-Identifier: MIT

add_library(vnpu SHARED
    address_range.cpp allocation.cpp block_cache.cpp command_list.cpp commands.cpp context.cpp
    device.cpp error.cpp fault_report.cpp handles.cpp host_pins.cpp job_queue.cpp launch.cpp
    memory.cpp memory_pool.cpp module.cpp recorder.cpp stream.cpp threads.cpp timeline.cpp
    kernel_output.cpp pool_holes.cpp reclaim.cpp stream_checks.cpp transfer.cpp
    api/command_list.cpp api/context.cpp api/copy.cpp api/device.cpp api/device_pool.cpp
    api/entry.cpp api/event.cpp api/layout.c api/memory.cpp api/module.cpp api/status.cpp
    api/stream.cpp api/trace.cpp
    trace/device_clock.cpp trace/file.cpp trace/job.cpp trace/scope.cpp trace/steps.cpp
    trace/tracer.cpp)
target_link_libraries(vnpu PUBLIC vnpu_headers PRIVATE vnpu_hal vnpu_jit fmt::fmt Threads::Threads)
# Its threads and its fork handler must not outlive its code.
target_link_options(vnpu PRIVATE LINKER:-z,nodelete)
vnpu_public_library(vnpu DESCRIPTION "Runtime for the vnpu accelerator")
