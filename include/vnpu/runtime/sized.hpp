// SPDX-License-Identifier: MIT
// For libraries on top of this one: reads and writes a structure that begins with `struct_size`.
// The caller's may be shorter than ours or longer, if it was built against other headers.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstring>

#include <vnpu/runtime/arguments.hpp>

namespace vnpu {

template <typename T>
concept Sized = std::is_trivially_copyable_v<T> && std::same_as<decltype(T::struct_size), uint32_t>;

namespace detail {

inline uint32_t checked_struct_size(const void* theirs, size_t our_size, size_t alignment,
                                    const char* name) {
    // The bounds catch a size that was never set. One that is no multiple of the alignment could
    // end inside a pointer.
    constexpr uint32_t least = 8;
    constexpr uint32_t most = 4096;
    uint32_t size = 0;
    std::memcpy(&size, required(theirs, name), sizeof size);
    if (size < least || size > most || size % alignment != 0) {
        refuse(VNPU_ERROR_INVALID_ARGUMENT, name,
               "has a wrong size: struct_size is " + std::to_string(size) +
                   "; set it to the structure's size, " + std::to_string(our_size));
    }
    return size;
}

inline void read_sized(void* ours, size_t size, size_t alignment, const void* theirs,
                       const char* name) {
    const uint32_t their_size = checked_struct_size(theirs, size, alignment, name);
    const size_t shared = std::min<size_t>(size, their_size);
    const auto* bytes = static_cast<const char*>(theirs);
    if (std::any_of(bytes + shared, bytes + their_size, [](char byte) { return byte != 0; })) {
        refuse(VNPU_ERROR_UNSUPPORTED, name, "sets fields that this version of the library lacks");
    }
    std::memcpy(ours, theirs, shared);
}

inline void write_sized(const void* ours, size_t size, size_t alignment, void* theirs,
                        const char* name) {
    const uint32_t their_size = checked_struct_size(theirs, size, alignment, name);
    std::memset(theirs, 0, their_size);
    std::memcpy(theirs, ours, std::min<size_t>(size, their_size));
    std::memcpy(theirs, &their_size, sizeof their_size);
}

}  // namespace detail

// Fields that the caller lacks read as zero. Those that we lack, and `reserved`, must be zero.
template <Sized T>
T read_sized(const T* theirs, const char* name) {
    T ours{};
    detail::read_sized(&ours, sizeof ours, alignof(T), theirs, name);
    if constexpr (requires { ours.reserved; }) {
        if (ours.reserved != 0) {
            detail::refuse(VNPU_ERROR_INVALID_ARGUMENT, name,
                           "has a reserved field that is not zero");
        }
    }
    return ours;
}

// Null reads as all zeros.
template <Sized T>
T read_sized_or_default(const T* theirs, const char* name) {
    return theirs ? read_sized(theirs, name) : T{};
}

// Fills as much as the caller has room for, and zeroes the fields that we lack.
template <Sized T>
void write_sized(const T& ours, T* theirs, const char* name) {
    detail::write_sized(&ours, sizeof ours, alignof(T), theirs, name);
}

}  // namespace vnpu
