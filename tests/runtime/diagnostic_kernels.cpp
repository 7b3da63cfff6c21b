// SPDX-License-Identifier: MIT
// Kernels that print or go wrong. The tests find a line by the name in brackets at its end.
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

VNPU_CONSTANT uint32_t table[4] = {1, 2, 3, 4};

namespace {

inline void put(uint32_t* destination) {
    *destination = 1;  // [helper]
}

[[gnu::noinline]] uint32_t descend(uint32_t depth) {  // [recursion]
    volatile uint32_t frame[64];
    frame[depth % 64] = depth;
    return depth == 0 ? 0 : descend(depth - 1) + frame[depth % 64];
}

}  // namespace

VNPU_KERNEL(store_in_helper, uint32_t* destination) {
    put(destination);
}

VNPU_KERNEL(add_atomically, uint32_t* destination) {
    atomic_add(destination, 1);  // [atomic]
}

VNPU_KERNEL(copy_bytes, uint32_t* destination) {
    memcpy(destination, table, table[3]);  // [memcpy]
}

VNPU_KERNEL(fill_tile, uint32_t* destination) {
    fill(TileView(destination, 1, 4), 7);  // [tensor]
}

VNPU_KERNEL(call_pointer, void (*function)()) {
    function();  // [call]
}

VNPU_KERNEL(mismatch, float* values) {
    const TileView matrix(values, 2, 3);
    matmul(matrix, matrix, matrix);  // [shapes]
}

VNPU_KERNEL(assert_twice, uint32_t first, uint32_t second) {
    printf("thread %u is checking\n", global_index().x);
    assert(global_index().x != first);   // [first assertion]
    assert(global_index().x != second);  // [second assertion]
}

VNPU_KERNEL(recurse, uint32_t* result, uint32_t depth) {
    *result = descend(depth);
}

VNPU_KERNEL(leave_early, uint32_t* done) {
    if (thread_index().x == 2 && thread_index().y == 1) {
        return;
    }
    barrier();  // [barrier]
    *done = 1;
}

// The other threads wait at the barrier.
VNPU_KERNEL(hang) {
    if (block_index().x == 1 && thread_index().x == 3) {
        asm volatile("0: j 0b");  // [hang]
    }
    barrier();
}

VNPU_KERNEL(read_table, uint32_t* result) {
    *result = table[0] + table[2];
}

VNPU_KERNEL(write_table) {
    table[2] = 9;  // [constant]
}

VNPU_KERNEL(print_formats, const char* unterminated, const char* null) {
    printf("%d %i %u %ld %lu %hhd %hu %#x %08X %o|", -5, 6, 4000000000u, INT64_MIN, UINT64_MAX,
           int8_t{-3}, uint16_t{65535}, 255, 0xbeef, 8);
    printf("%f %.2e %g %+6.1f %a %f|", 1.5f, 12345.678, 0.1, 2.25, 1.0, __builtin_inf());
    printf("%s %-6s| %6.2s %.*s %*d %c %s %p 100%%\n", "größe", "left", "right", 3, unterminated,
           -4, 7, 'z', null, reinterpret_cast<void*>(0x1234));
}

// For formats that the compiler would warn of.
VNPU_KERNEL(print_with, const char* format) {
    printf(format, 1, 2);
}

VNPU_KERNEL(print_index, uint32_t* refused) {
    if (printf("thread %u says %s\n", global_index().x, "something that spans several words") !=
        0) {
        atomic_add(refused, 1);
    }
}

VNPU_KERNEL(spoil_print_buffer, uint64_t seed) {
    auto* words = reinterpret_cast<uint64_t*>(vnpu_print_buffer + 1);
    for (uint32_t i = 0; i < 256; ++i) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        // Sound headers at first, so that the nonsense after them is read.
        const uint64_t choices[] = {0, seed, seed >> 59, 0x73256e2573252a25};
        words[i] = i % 8 == 0 && i < 200 ? record_header(8, vnpu::print::RecordState::complete)
                                         : choices[seed >> 40 & 3];
    }
    vnpu_print_buffer->reserved = seed % 2 == 0 ? 256 : seed;
}
