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

    constexpr bool contains(uint32_t format) const { return format < 64 && (bits_ >> format & 1); }

    constexpr FormatSet operator|(FormatSet other) const {
        other.bits_ |= bits_;
        return other;
    }

private:
    uint64_t bits_ = 0;
};

constexpr FormatSet kAbsent = {VNPU_FORMAT_NONE};
constexpr FormatSet kHalves = {VNPU_FORMAT_F16, VNPU_FORMAT_BF16};
constexpr FormatSet kFloats = kHalves | FormatSet{VNPU_FORMAT_F32};  // computed in F32
constexpr FormatSet kBytes = {VNPU_FORMAT_I8, VNPU_FORMAT_U8};
constexpr FormatSet kWords = {VNPU_FORMAT_I16, VNPU_FORMAT_U16};
constexpr FormatSet kPlain =
    kFloats | kBytes | kWords | FormatSet{VNPU_FORMAT_F64, VNPU_FORMAT_I32, VNPU_FORMAT_U32,
                                          VNPU_FORMAT_I64, VNPU_FORMAT_U64, VNPU_FORMAT_BOOL};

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
        any_float |= kFloats.contains(format);
        any_unsigned |= format == VNPU_FORMAT_U64;
    }
    if (any_float || forms == Forms::floating) {
        return VNPU_FORMAT_F32;
    }
    return any_unsigned ? VNPU_FORMAT_U64 : VNPU_FORMAT_I64;
}

constexpr bool is_float(uint32_t format) {
    return kFloats.contains(format) || format == VNPU_FORMAT_F64;
}

inline int64_t size_of(uint32_t format) {
    return vnpu_format_size(format);
}

// A floating-point value as an integer: saturated to 64 bits, and then wrapped. NaN gives 0.
template <class To, class From>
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
