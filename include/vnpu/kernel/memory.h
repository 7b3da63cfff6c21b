// SPDX-License-Identifier: MIT
// Shared and constant memory, push constants, and the memory functions that the compiler calls.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <vnpu/hw/isa.h>
#include <vnpu/kernel/abi.h>
#include <vnpu/kernel/thread.h>

// Declares a variable that the threads of a block share. It starts with unspecified contents.
// All threads of a block have the same tp, so to the compiler this is thread-local storage.
#define VNPU_SHARED __attribute__((loader_uninitialized)) static __thread

// Declares a global variable that the host writes, through vnpu_module_get_global and a copy, and
// that kernels can only read. Do not make it const, or the compiler uses its initial value.
#define VNPU_CONSTANT __attribute__((used, section(".data.rel.ro.vnpu_constant")))

namespace vnpu::kernel {

namespace detail {

// Linking puts this after the kernel's other shared variables.
[[gnu::section(VNPU_DYNAMIC_SHARED_SECTION),
  gnu::aligned(VNPU_SHARED_ALIGNMENT)]] inline __thread char dynamic_shared_start[0];

}  // namespace detail

// The shared memory whose size the dispatch chose.
template <typename T = unsigned char>
inline T* dynamic_shared() {
    static_assert(alignof(T) <= VNPU_SHARED_ALIGNMENT);
    void* start = detail::dynamic_shared_start;
    asm("" : "+r"(start));  // hides from the optimiser that the array is empty
    return static_cast<T*>(start);
}

// In bytes.
inline size_t dynamic_shared_size() {
    return VNPU_TILE_SHARED_BASE + detail::constant_csr<VNPU_CSR_SHARED_SIZE>() -
           reinterpret_cast<uint64_t>(dynamic_shared());
}

template <typename T>
inline const T& push_constants() {
    static_assert(sizeof(T) <= VNPU_TILE_CONSTANTS_SIZE, "push constants must fit 256 bytes");
    return *reinterpret_cast<const T*>(VNPU_TILE_CONSTANTS_BASE);
}

namespace detail {

// Tiles load and store at any alignment, which the compiler does not assume.
[[gnu::always_inline]] inline uint64_t load_word(const unsigned char* from) {
    uint64_t word;
    asm volatile("ld %0, 0(%1)" : "=r"(word) : "r"(from) : "memory");
    return word;
}

[[gnu::always_inline]] inline void store_word(unsigned char* to, uint64_t word) {
    asm volatile("sd %0, 0(%1)" : : "r"(word), "r"(to) : "memory");
}

}  // namespace detail

}  // namespace vnpu::kernel

// These are scalar loops: for more than a few hundred bytes, a tensor copy or fill is much faster.
extern "C" {

inline void* memcpy(void* destination, const void* source, size_t size) {
    using namespace vnpu::kernel::detail;
    auto* to = static_cast<unsigned char*>(destination);
    const auto* from = static_cast<const unsigned char*>(source);
    const unsigned char* const end = to + size;
#pragma clang loop unroll_count(4)
    for (size_t words = size / 8; words > 0; --words, to += 8, from += 8) {
        store_word(to, load_word(from));
    }
    while (to != end) {
        *to++ = *from++;
    }
    return destination;
}

inline void* memmove(void* destination, const void* source, size_t size) {
    // memcpy above works upwards, which is safe unless the destination starts inside the source.
    if (reinterpret_cast<uintptr_t>(destination) - reinterpret_cast<uintptr_t>(source) >= size) {
        return memcpy(destination, source, size);
    }
    while (size-- > 0) {
        static_cast<char*>(destination)[size] = static_cast<const char*>(source)[size];
    }
    return destination;
}

inline void* memset(void* destination, int value, size_t size) {
    auto* to = static_cast<unsigned char*>(destination);
    const unsigned char* const end = to + size;
    const auto byte = static_cast<unsigned char>(value);
#pragma clang loop unroll_count(4)
    for (size_t words = size / 8; words > 0; --words, to += 8) {
        vnpu::kernel::detail::store_word(to, byte * 0x0101010101010101ull);
    }
    while (to != end) {
        *to++ = byte;
    }
    return destination;
}

inline int memcmp(const void* left, const void* right, size_t size) {
    const auto* a = static_cast<const unsigned char*>(left);
    const auto* b = static_cast<const unsigned char*>(right);
    for (size_t i = 0; i < size; ++i) {
        if (a[i] != b[i]) {
            return a[i] - b[i];
        }
    }
    return 0;
}

}  // extern "C"
