# SPDX-License-Identifier: MIT

add_library(vnpu SHARED
    context.cpp device.cpp error.cpp handles.cpp threads.cpp
    api/command_list.cpp api/context.cpp api/copy.cpp api/device.cpp api/device_pool.cpp
    api/event.cpp api/memory.cpp api/module.cpp api/semaphore.cpp api/status.cpp
    api/stream.cpp api/trace.cpp
    api/compiler.cpp
    kernel/fault_report.cpp kernel/kernel_output.cpp kernel/launch.cpp kernel/module.cpp
    memory/address_range.cpp memory/allocation.cpp memory/block_cache.cpp memory/host_pins.cpp
    memory/memory.cpp memory/memory_pool.cpp memory/pool_holes.cpp memory/reclaim.cpp
    memory/transfer.cpp
    stream/callbacks.cpp stream/command_list.cpp stream/commands.cpp stream/hold.cpp
    stream/job_queue.cpp stream/recorder.cpp stream/semaphore.cpp stream/stream.cpp
    stream/stream_checks.cpp stream/timeline.cpp
    trace/device_clock.cpp trace/file.cpp trace/job.cpp trace/scope.cpp trace/steps.cpp
    trace/tracer.cpp)
target_link_libraries(vnpu PUBLIC vnpu_headers PRIVATE vnpu_hal vnpu_jit fmt::fmt Threads::Threads)
add_dependencies(vnpu vnpu-compiler)
# Its threads and its fork handler must not outlive its code.
target_link_options(vnpu PRIVATE LINKER:-z,nodelete)
vnpu_public_library(vnpu DESCRIPTION "Runtime for the vnpu accelerator")
