// SPDX-License-Identifier: MIT
// The control core's registers and instructions.
#pragma once

#include <vnpu/hw/control_core.h>
#include <vnpu/hw/isa.h>
#include <vnpu/hw/page_table.h>

namespace vnpu::firmware {

constexpr uint64_t never = ~uint64_t{0};

// In assembly, as clang may narrow even a volatile access, and registers take only 64 bits. They
// make the hardware read and write SRAM, so no memory access may move across them either.
inline uint64_t read_register(uint64_t offset) {
    uint64_t value = 0;
    asm volatile("ld %0, %1"
                 : "=r"(value)
                 : "m"(*reinterpret_cast<uint64_t*>(VNPU_LOCAL_BASE + offset))
                 : "memory");
    return value;
}

inline void write_register(uint64_t offset, uint64_t value) {
    asm volatile("sd %1, %0"
                 : "=m"(*reinterpret_cast<uint64_t*>(VNPU_LOCAL_BASE + offset))
                 : "r"(value)
                 : "memory");
}

inline uint64_t read_time() {
    uint64_t time = 0;
    asm volatile("csrr %0, %1" : "=r"(time) : "i"(VNPU_CSR_TIME));
    return time;
}

inline void wait_for_event() {
    asm volatile("wfi" ::: "memory");
}

inline uint64_t address_of(const void* sram) {
    return reinterpret_cast<uint64_t>(sram);
}

inline bool is_shared_address(uint64_t address) {
    return address >> VNPU_ADDRESS_BITS == 0 && address % sizeof(uint64_t) == 0;
}

// Memory that the driver shares, by its address in space 0.
template <typename T>
T* shared(uint64_t address) {
    return reinterpret_cast<T*>(VNPU_SPACE0_WINDOW + address);
}

// Stores a word that the driver polls, after everything that was written before it.
inline void publish(uint64_t& word, uint64_t value) {
    asm volatile("amoswap.d.rl zero, %1, %0" : "+A"(word) : "r"(value) : "memory");
}

template <typename T>
constexpr T min(T a, T b) {
    return b < a ? b : a;
}

template <typename T>
constexpr T max(T a, T b) {
    return a < b ? b : a;
}

}  // namespace vnpu::firmware
