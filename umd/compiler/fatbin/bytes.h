// SPDX-License-Identifier: MIT
// Checked access to untrusted bytes.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>

#include "compiler/fatbin/error.h"

namespace vnpu::fatbin {

static_assert(std::endian::native == std::endian::little, "stored structures are copied as is");

constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) / alignment * alignment;
}

// `what` names the part, for the error.
inline std::span<const std::byte> slice(std::span<const std::byte> bytes, uint64_t offset,
                                        uint64_t size, const char* what) {
    if (offset > bytes.size() || size > bytes.size() - offset) {
        throw Error(std::string("damaged fat binary: ") + what + " is out of bounds");
    }
    return bytes.subspan(offset, size);
}

template <typename T>
T read(std::span<const std::byte> bytes, uint64_t offset, const char* what) {
    T value;
    std::memcpy(&value, slice(bytes, offset, sizeof(T), what).data(), sizeof(T));
    return value;
}

template <typename T>
void write(std::span<std::byte> bytes, uint64_t offset, const T& value) {
    std::memcpy(bytes.data() + offset, &value, sizeof(T));
}

}  // namespace vnpu::fatbin
