// SPDX-License-Identifier: MIT
// Element types for C++20. Every question about an unknown type is answered with false.
#pragma once

#include <span>
#include <string>
#include <type_traits>

#include <vnpu/ops/data_type.h>
#include <vnpu/runtime/error.hpp>

namespace vnpu {

inline std::span<const vnpu_data_type> data_types() {
    const vnpu_data_type* types = nullptr;
    uint32_t count = 0;
    check(vnpu_data_type_list(&types, &count));
    return {types, count};
}

inline const vnpu_element_type& traits_of(vnpu_data_type type) {
    return *vnpu_data_type_traits(type);
}

inline bool is_float(vnpu_data_type type) {
    return traits_of(type).kind == VNPU_ELEMENT_FLOAT;
}

// Signed or unsigned, and not BOOL.
inline bool is_integer(vnpu_data_type type) {
    const uint32_t kind = traits_of(type).kind;
    return kind == VNPU_ELEMENT_SIGNED || kind == VNPU_ELEMENT_UNSIGNED;
}

// Only copy, fill, gather, pad and a scatter that replaces take such a type.
inline bool is_storage_only(vnpu_data_type type) {
    return (traits_of(type).flags & VNPU_ELEMENT_STORAGE_ONLY) != 0;
}

// The floats that the device computes with at full speed, in F32.
inline bool is_narrow_float(vnpu_data_type type) {
    return is_float(type) && traits_of(type).size <= 4 && !is_storage_only(type);
}

inline bool is_half(vnpu_data_type type) {
    return is_float(type) && traits_of(type).size == 2;
}

// An integer of 8 bits.
inline bool is_byte(vnpu_data_type type) {
    return is_integer(type) && traits_of(type).size == 1;
}

// NumPy has the integers, bool, and the floats that are named by their width alone. F32 holds
// every value of the others.
inline bool is_in_numpy(vnpu_data_type type) {
    const vnpu_element_type& traits = traits_of(type);
    return is_float(type) ? traits.name == "float" + std::to_string(8 * traits.size)
                          : traits.kind != VNPU_ELEMENT_UNKNOWN;
}

template <typename T>
constexpr vnpu_data_type data_type_of() {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
    constexpr uint32_t kind = std::is_same_v<const T, const bool> ? VNPU_ELEMENT_BOOL
                              : std::is_floating_point_v<T>       ? VNPU_ELEMENT_FLOAT
                              : std::is_signed_v<T>               ? VNPU_ELEMENT_SIGNED
                                                                  : VNPU_ELEMENT_UNSIGNED;
    return static_cast<vnpu_data_type>(vnpu_element_type_find(kind, sizeof(T)));
}

// One element as a number: load_element<double>(type, address).
template <typename T>
T load_element(vnpu_data_type type, const void* element) {
    T value{};
    check(vnpu_data_type_convert(&value, data_type_of<T>(), element, type, 1));
    return value;
}

template <typename T>
void store_element(vnpu_data_type type, void* element, T value) {
    check(vnpu_data_type_convert(element, type, &value, data_type_of<T>(), 1));
}

}  // namespace vnpu
