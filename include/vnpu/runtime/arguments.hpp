// SPDX-License-Identifier: MIT
// For libraries on top of this one: checks of a C entry point's arguments, for use under guard().
// `name` is the argument's name in messages. Check outputs before making anything, so that a
// refused call leaks nothing.
#pragma once

#include <charconv>
#include <span>

#include <vnpu/runtime/error.hpp>

namespace vnpu {
namespace detail {

// Out of line, so that the checks stay small.
[[noreturn, gnu::noinline]] inline void refuse(vnpu_status status, const char* name,
                                               std::string_view complaint) {
    throw Error(status, std::string("`").append(name).append("` ").append(complaint));
}

}  // namespace detail

template <typename T>
T* required(T* pointer, const char* name) {
    if (!pointer) {
        detail::refuse(VNPU_ERROR_INVALID_ARGUMENT, name, "is null");
    }
    return pointer;
}

// An empty array may be null.
template <typename T>
std::span<T> required_array(T* items, size_t count, const char* name) {
    return {count != 0 ? required(items, name) : items, count};
}

inline std::span<const std::byte> required_bytes(const void* data, size_t size, const char* name) {
    return required_array(static_cast<const std::byte*>(data), size, name);
}

inline void check_flags(uint32_t flags, uint32_t known, const char* name = "flags") {
    if (const uint32_t unknown = flags & ~known) {
        char digits[2 * sizeof unknown + 1] = {};
        std::to_chars(digits, digits + sizeof digits - 1, unknown, 16);
        detail::refuse(VNPU_ERROR_INVALID_ARGUMENT, name,
                       std::string("has the unknown bits 0x") + digits);
    }
}

}  // namespace vnpu
