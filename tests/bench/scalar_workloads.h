// SPDX-License-Identifier: MIT
// Plain C++ that a tile and qemu-riscv64 both run, compiled with the same flags. Each workload
// makes its own input and returns a checksum.
#pragma once

#include <stdint.h>

namespace workloads {

// In the order of kernels.py's WORKLOADS.
enum class Kind : uint32_t { crc32, sort, matmul };

inline constexpr uint32_t memory_words = 1 << 19;

inline uint32_t next(uint32_t& state) {
    return state = state * 1664525 + 1013904223;
}

// A byte at a time, with a table, over 16 MiB.
inline uint64_t crc32(uint32_t* memory) {
    constexpr uint32_t size = 1 << 20;
    uint32_t* table = memory + size / 4;
    for (uint32_t i = 0; i < 256; ++i) {
        table[i] = i;
        for (int bit = 0; bit < 8; ++bit) {
            table[i] = table[i] >> 1 ^ (table[i] & 1) * 0xedb88320;
        }
    }
    for (uint32_t i = 0, state = 1; i < size / 4; ++i) {
        memory[i] = next(state);
    }

    const auto* bytes = reinterpret_cast<const uint8_t*>(memory);
    uint32_t crc = ~0U;
    for (int pass = 0; pass < 16; ++pass) {
        for (uint32_t i = 0; i < size; ++i) {
            crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
        }
    }
    return ~crc;
}

inline void quicksort(uint32_t* values, int64_t low, int64_t high) {
    while (low < high) {
        const uint32_t pivot = values[(low + high) / 2];
        int64_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot) {
                ++left;
            }
            while (values[right] > pivot) {
                --right;
            }
            if (left <= right) {
                const uint32_t moved = values[left];
                values[left++] = values[right];
                values[right--] = moved;
            }
        }
        quicksort(values, low, right);
        low = left;
    }
}

inline uint64_t sort(uint32_t* memory) {
    for (uint32_t i = 0, state = 1; i < memory_words; ++i) {
        memory[i] = next(state);
    }
    quicksort(memory, 0, memory_words - 1);
    uint64_t checksum = 0;
    for (uint32_t i = 0; i < memory_words; ++i) {
        checksum = checksum * 31 + memory[i];
    }
    return checksum;
}

inline uint64_t matmul(float* memory) {
    constexpr uint64_t size = 256;
    float *a = memory, *b = a + size * size, *c = b + size * size;
    uint32_t state = 1;
    for (uint64_t i = 0; i < 2 * size * size; ++i) {
        memory[i] = static_cast<float>(next(state) >> 8) * 0x1p-24F;
    }

    uint64_t checksum = 0;
    for (uint64_t row = 0; row < size; ++row) {
        for (uint64_t column = 0; column < size; ++column) {
            float sum = 0;
            for (uint64_t depth = 0; depth < size; ++depth) {
                sum += a[row * size + depth] * b[depth * size + column];
            }
            c[row * size + column] = sum;
            checksum = checksum * 31 + __builtin_bit_cast(uint32_t, sum);
        }
    }
    return checksum;
}

[[gnu::noinline]] inline uint64_t run(Kind kind, void* memory) {
    if (kind == Kind::matmul) {
        return matmul(static_cast<float*>(memory));
    }
    return (kind == Kind::crc32 ? crc32 : sort)(static_cast<uint32_t*>(memory));
}

}  // namespace workloads
