// SPDX-License-Identifier: MIT
// Sets of element formats, and the arithmetic that goes with them.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include <vnpu/hw/tensor_formats.h>

namespace vnpu::datapath {

class FormatSet {
public:
    constexpr FormatSet(std::initializer_list<uint32_t> formats) {
        for (const uint32_t format : formats) {
            bits_ |= uint64_t{1} << format;
        }
    }

    // The plain formats whose types are `wanted`.
    static constexpr FormatSet where(bool (*wanted)(const vnpu_element_type&)) {
        FormatSet set = {};
        for (uint32_t format = 0; format < VNPU_ELEMENT_TYPE_LIMIT; ++format) {
            const vnpu_element_type type = vnpu_element_type_of(format);
            set.bits_ |= uint64_t{type.kind != VNPU_ELEMENT_UNKNOWN && wanted(type)} << format;
        }
        return set;
    }

    constexpr bool contains(uint32_t format) const { return format < 64 && (bits_ >> format & 1); }

    constexpr FormatSet operator&(FormatSet other) const {
        other.bits_ &= bits_;
        return other;
    }

    constexpr FormatSet operator|(FormatSet other) const {
        other.bits_ |= bits_;
        return other;
    }

private:
    uint64_t bits_ = 0;
};

constexpr FormatSet no_format = {VNPU_FORMAT_NONE};
constexpr FormatSet plain_formats = FormatSet::where([](const vnpu_element_type&) { return true; });
constexpr FormatSet computed_formats = FormatSet::where(
    [](const vnpu_element_type& type) { return (type.flags & VNPU_ELEMENT_STORAGE_ONLY) == 0; });
// Narrower than F32, by way of which they are converted.
constexpr FormatSet small_floats = FormatSet::where(
    [](const vnpu_element_type& type) { return type.kind == VNPU_ELEMENT_FLOAT && type.size < 4; });
constexpr FormatSet half_formats = small_floats & computed_formats;
constexpr FormatSet float_formats = half_formats | FormatSet{VNPU_FORMAT_F32};  // computed in F32
constexpr FormatSet byte_formats = {VNPU_FORMAT_I8, VNPU_FORMAT_U8};
constexpr FormatSet word_formats = {VNPU_FORMAT_I16, VNPU_FORMAT_U16};

constexpr bool is_packed(uint32_t format) {
    return format >= VNPU_FORMAT_PACKED_F32 && format <= VNPU_FORMAT_PACKED_Q4;
}

// Which forms a function has.
enum class Forms : uint8_t { none, floating, integer, both };

// F64, F32, U64 or I64.
constexpr uint32_t arithmetic_format(Forms forms, std::initializer_list<uint32_t> inputs) {
    bool any_float = false;
    bool any_unsigned = false;
    for (const uint32_t format : inputs) {
        if (format == VNPU_FORMAT_F64) {
            return VNPU_FORMAT_F64;
        }
        any_float |= float_formats.contains(format);
        any_unsigned |= format == VNPU_FORMAT_U64;
    }
    if (any_float || forms == Forms::floating) {
        return VNPU_FORMAT_F32;
    }
    return any_unsigned ? VNPU_FORMAT_U64 : VNPU_FORMAT_I64;
}

constexpr bool is_float(uint32_t format) {
    return float_formats.contains(format) || format == VNPU_FORMAT_F64;
}

inline int64_t size_of(uint32_t format) {
    return vnpu_format_size(format);
}

// A floating-point value as an integer: saturated to 64 bits, and then wrapped. NaN gives 0.
template <typename To, typename From>
To truncate(From value) {
    if (std::abs(value) < From{0x1p63}) {
        return static_cast<To>(static_cast<int64_t>(value));
    }
    if (std::is_same_v<To, uint64_t> && value > 0) {
        return static_cast<To>(value < From{0x1p64} ? static_cast<uint64_t>(value) : UINT64_MAX);
    }
    return static_cast<To>(value > 0 ? INT64_MAX : (value < 0 ? INT64_MIN : 0));
}

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
    return ceil_div(value, multiple) * multiple;
}

}  // namespace vnpu::datapath
