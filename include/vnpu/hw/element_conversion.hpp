// SPDX-License-Identifier: MIT
// What converting an element means, for any two rows of VNPU_ELEMENT_TYPES:
//   to floating point    rounds once, to nearest even
//   float to integer     truncates to 64 bits, saturating, with NaN as 0; then as the next line
//   integer to integer   keeps the low bits
//   to and from BOOL     anything but zero is true, and true is 1
// An element is held in the low bits of a word. There is no floating-point arithmetic here, which
// a guest emulates slowly, and no library, which a tile lacks.
#pragma once

#include <vnpu/hw/element_types.h>

namespace vnpu::hw {
namespace detail {

constexpr uint64_t low_bits(uint32_t count) {
    return count == 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

struct Number {
    enum class Kind : uint8_t { finite, infinite, nan };

    Kind kind;
    bool negative;
    uint64_t significand;  // of a NaN, its payload from the top bit down
    int exponent;          // a finite number is significand * 2^exponent
};

// The codes are those of positive numbers, which grow with their value.
struct FloatLayout {
    constexpr explicit FloatLayout(const vnpu_element_type& type)
        : fraction_bits(static_cast<int>(8 * type.size - 1 - type.exponent_bits)),
          bias(static_cast<int>(low_bits(type.exponent_bits - 1))),
          sign(uint64_t{1} << (8 * type.size - 1)),
          largest((low_bits(type.exponent_bits) << fraction_bits) - 1),
          overflow(largest + 1),
          nan((largest + 1) | uint64_t{1} << (fraction_bits - 1)) {
        if ((type.flags & VNPU_ELEMENT_FINITE) != 0) {
            nan = sign - 1;
            overflow = largest = nan - 1;
        }
    }

    int fraction_bits;
    int bias;
    uint64_t sign;
    uint64_t largest;
    uint64_t overflow;  // what a number past the largest becomes
    uint64_t nan;
};

[[gnu::always_inline]] constexpr Number decode_float(const FloatLayout& layout, uint64_t bits) {
    const bool negative = (bits & layout.sign) != 0;
    const uint64_t code = bits & (layout.sign - 1);
    const uint64_t fraction = code & low_bits(layout.fraction_bits);
    if (code > layout.largest) {
        return {fraction == 0 ? Number::Kind::infinite : Number::Kind::nan, negative,
                fraction << (64 - layout.fraction_bits), 0};
    }
    const int field = static_cast<int>(code >> layout.fraction_bits);
    const uint64_t leading_one = field == 0 ? 0 : uint64_t{1} << layout.fraction_bits;
    return {Number::Kind::finite, negative, leading_one | fraction,
            (field == 0 ? 1 : field) - layout.bias - layout.fraction_bits};
}

// value / 2^shift, to nearest even. A shift of 64 or more only comes with a float's significand.
[[gnu::always_inline]] constexpr uint64_t shift_rounding(uint64_t value, int shift) {
    if (shift <= 0 || shift >= 64) {
        return shift <= 0 ? value << -shift : 0;
    }
    const uint64_t kept = value >> shift;
    return kept + ((value & low_bits(shift)) + (kept & 1) > uint64_t{1} << (shift - 1));
}

[[gnu::always_inline]] constexpr uint64_t encode_float(const FloatLayout& layout,
                                                       const Number& number) {
    const uint64_t sign = number.negative ? layout.sign : 0;
    if (number.kind == Number::Kind::nan) {
        return sign | layout.nan | number.significand >> (64 - layout.fraction_bits);
    }
    if (number.kind == Number::Kind::infinite) {
        return sign | layout.overflow;
    }
    if (number.significand == 0) {
        return sign;
    }
    const int magnitude = number.exponent + 63 - __builtin_clzll(number.significand);
    const int exponent = magnitude < 1 - layout.bias ? 1 - layout.bias : magnitude;
    // The leading one of a normal number carries into the exponent's field.
    const uint64_t code =
        (static_cast<uint64_t>(exponent + layout.bias - 1) << layout.fraction_bits) +
        shift_rounding(number.significand, exponent - layout.fraction_bits - number.exponent);
    return sign | (code > layout.largest ? layout.overflow : code);
}

constexpr uint64_t truncate(const Number& number, bool to_u64) {
    if (number.kind == Number::Kind::nan) {
        return 0;
    }
    const uint64_t limit = number.negative ? uint64_t{1} << 63 : low_bits(to_u64 ? 64 : 63);
    uint64_t size = limit;
    if (number.kind == Number::Kind::finite && number.exponent <= 0) {
        size = number.exponent <= -64 ? 0 : number.significand >> -number.exponent;
    } else if (number.kind == Number::Kind::finite && number.exponent < 64 &&
               number.significand <= limit >> number.exponent) {
        size = number.significand << number.exponent;
    }
    return number.negative ? -size : size;
}

// An integer or BOOL, extended to 64 bits.
constexpr uint64_t extend(const vnpu_element_type& type, uint64_t bits) {
    bits &= low_bits(8 * type.size);
    const uint64_t sign = type.kind == VNPU_ELEMENT_SIGNED ? uint64_t{1} << (8 * type.size - 1) : 0;
    return type.kind == VNPU_ELEMENT_BOOL ? bits != 0 : (bits ^ sign) - sign;
}

}  // namespace detail

// Inlined, so that it shrinks to the code for one pair where the types are constants.
[[gnu::always_inline]] constexpr uint64_t convert_element(const vnpu_element_type& to,
                                                          const vnpu_element_type& from,
                                                          uint64_t bits) {
    using namespace detail;
    if (from.kind == VNPU_ELEMENT_FLOAT) {
        // As from BF16 to F32: the fraction only grows.
        if (to.exponent_bits == from.exponent_bits && to.size > from.size &&
            to.flags == from.flags) {
            return (bits & low_bits(8 * from.size)) << 8 * (to.size - from.size);
        }
        const Number number = decode_float(FloatLayout(from), bits);
        if (to.kind == VNPU_ELEMENT_FLOAT) {
            return encode_float(FloatLayout(to), number);
        }
        bits = to.kind == VNPU_ELEMENT_BOOL
                   ? number.kind != Number::Kind::finite || number.significand != 0
                   : truncate(number, to.kind == VNPU_ELEMENT_UNSIGNED && to.size == 8);
    } else {
        bits = extend(from, bits);
        if (to.kind == VNPU_ELEMENT_FLOAT) {
            const bool negative = from.kind == VNPU_ELEMENT_SIGNED && bits >> 63 != 0;
            return encode_float(FloatLayout(to),
                                {Number::Kind::finite, negative, negative ? -bits : bits, 0});
        }
    }
    return to.kind == VNPU_ELEMENT_BOOL ? bits != 0 : bits & low_bits(8 * to.size);
}

}  // namespace vnpu::hw
