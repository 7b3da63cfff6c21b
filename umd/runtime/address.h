// SPDX-License-Identifier: MIT
// Pointers and device addresses, which have the same values.
#pragma once

#include <cstdint>

namespace vnpu::runtime {

inline uint64_t address_of(const void* pointer) {
    return reinterpret_cast<uint64_t>(pointer);
}

inline void* pointer_to(uint64_t address) {
    return reinterpret_cast<void*>(address);
}

constexpr uint64_t round_down(uint64_t value, uint64_t multiple) {
    return value / multiple * multiple;
}

constexpr uint64_t round_up(uint64_t value, uint64_t multiple) {
    return round_down(value + multiple - 1, multiple);
}

}  // namespace vnpu::runtime
