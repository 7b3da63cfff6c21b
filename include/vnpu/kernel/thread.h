// SPDX-License-Identifier: MIT
// Where a thread is in its block and grid, and how it waits and ends.
#pragma once

#include <stdint.h>

#include <vnpu/hw/isa.h>

namespace vnpu::kernel {

struct Dim3 {
    uint32_t x, y, z;
};

namespace detail {

// Not volatile, so that the reads of unused axes are dropped.
template <unsigned number>
[[gnu::always_inline]] inline uint64_t constant_csr() {
    uint64_t value;
    asm("csrr %0, %1" : "=r"(value) : "i"(number));
    return value;
}

// Every kernel compiles these, and each function that it calls adds to the JIT's time.
template <unsigned first>
[[gnu::always_inline]] inline Dim3 axes() {
    uint64_t x, y, z;
    asm("csrr %0, %1" : "=r"(x) : "i"(first));
    asm("csrr %0, %1" : "=r"(y) : "i"(first + 1));
    asm("csrr %0, %1" : "=r"(z) : "i"(first + 2));
    return {static_cast<uint32_t>(x), static_cast<uint32_t>(y), static_cast<uint32_t>(z)};
}

}  // namespace detail

[[gnu::always_inline]] inline Dim3 thread_index() {
    return detail::axes<VNPU_CSR_THREAD_INDEX(0)>();
}

// In threads.
[[gnu::always_inline]] inline Dim3 block_size() {
    return detail::axes<VNPU_CSR_BLOCK_SIZE(0)>();
}

[[gnu::always_inline]] inline Dim3 block_index() {
    return detail::axes<VNPU_CSR_BLOCK_INDEX(0)>();
}

// In blocks.
[[gnu::always_inline]] inline Dim3 grid_size() {
    return detail::axes<VNPU_CSR_GRID_SIZE(0)>();
}

// In threads.
[[gnu::always_inline]] inline Dim3 grid_offset() {
    return detail::axes<VNPU_CSR_GRID_OFFSET(0)>();
}

// The thread's place in the whole grid, the dispatch's offset included.
[[gnu::always_inline]] inline Dim3 global_index() {
    const Dim3 offset = grid_offset(), block = block_index();
    const Dim3 size = block_size(), thread = thread_index();
    return {offset.x + block.x * size.x + thread.x, offset.y + block.y * size.y + thread.y,
            offset.z + block.z * size.z + thread.z};
}

inline uint32_t generation() {
    return static_cast<uint32_t>(detail::constant_csr<VNPU_CSR_GENERATION>());
}

// A preempted block may continue on another tile.
inline uint32_t tile_index() {
    uint64_t index;
    asm volatile("csrr %0, %1" : "=r"(index) : "i"(VNPU_CSR_TILE_INDEX));
    return static_cast<uint32_t>(index);
}

inline uint64_t clock_ns() {
    uint64_t now;
    asm volatile("rdtime %0" : "=r"(now));
    return now;
}

// Waits for every thread of the block; what they wrote before it is visible after it.
inline void barrier() {
    asm volatile(".insn r %0, 0, %1, x0, x0, x0"
                 :
                 : "i"(VNPU_OPCODE_CONTROL), "i"(VNPU_CONTROL_BARRIER)
                 : "memory");
}

// As returning from the kernel does.
[[noreturn]] inline void exit_thread() {
    asm volatile(".insn r %0, 0, %1, x0, x0, x0"
                 :
                 : "i"(VNPU_OPCODE_CONTROL), "i"(VNPU_CONTROL_EXIT)
                 : "memory");
    __builtin_unreachable();
}

}  // namespace vnpu::kernel
