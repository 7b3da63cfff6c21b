// SPDX-License-Identifier: MIT
// IEEE 754 binary arithmetic in integers, with RISC-V's choices: every NaN result is the canonical
// one, tininess is detected after rounding, and conversions to integers saturate.
#pragma once

#include <cstdint>

namespace vnpu::cpu::soft {

// Numbered as in the frm register.
enum class Rounding : uint8_t { nearest_even, toward_zero, down, up, nearest_away };

// The bits of the fflags register.
constexpr uint64_t inexact = 1;
constexpr uint64_t underflow = 2;
constexpr uint64_t overflow = 4;
constexpr uint64_t divide_by_zero = 8;
constexpr uint64_t invalid = 16;

// Values travel as their bit patterns, zero-extended.
struct Format {
    unsigned exponent_bits;
    unsigned fraction_bits;

    constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
    constexpr uint64_t sign_bit() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
    constexpr uint64_t smallest_normal() const { return uint64_t{1} << fraction_bits; }
    constexpr uint64_t infinity() const { return sign_bit() - smallest_normal(); }
    constexpr uint64_t canonical_nan() const { return infinity() | smallest_normal() >> 1; }

    constexpr uint64_t magnitude(uint64_t a) const { return a & (sign_bit() - 1); }
    constexpr bool is_negative(uint64_t a) const { return (a & sign_bit()) != 0; }
    constexpr bool is_zero(uint64_t a) const { return magnitude(a) == 0; }
    constexpr bool is_infinite(uint64_t a) const { return magnitude(a) == infinity(); }
    constexpr bool is_nan(uint64_t a) const { return magnitude(a) > infinity(); }
    constexpr bool is_signalling(uint64_t a) const {
        return is_nan(a) && magnitude(a) < canonical_nan();
    }
};

// One for each width, by the type that holds its bits.
template <typename Bits>
inline constexpr Format format_of = {};
template <>
inline constexpr Format format_of<uint16_t> = {5, 10};
template <>
inline constexpr Format format_of<uint32_t> = {8, 23};
template <>
inline constexpr Format format_of<uint64_t> = {11, 52};

// Operations whose results have one format and rounding mode. They only ever set bits of `flags`.
struct Arithmetic {
    Format format;
    Rounding rounding;
    uint64_t& flags;

    uint64_t add(uint64_t a, uint64_t b) const;
    uint64_t multiply(uint64_t a, uint64_t b) const;
    uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) const;
    uint64_t divide(uint64_t a, uint64_t b) const;
    uint64_t square_root(uint64_t a) const;
    uint64_t convert(Format from, uint64_t a) const;
    uint64_t from_integer(bool negative, uint64_t magnitude) const;
    // `a` has this format. The result is in two's complement.
    uint64_t to_integer(uint64_t a, int64_t lowest, uint64_t highest) const;
};

}  // namespace vnpu::cpu::soft
