// SPDX-License-Identifier: MIT
#include "cpu/soft_float.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace vnpu::cpu::soft {
namespace {

using Wide = __uint128_t;

// The finite value significand * 2^exponent. Where bits have been shifted out, the lowest is set
// instead ("sticky"); it is always at least two places below the last one that rounding keeps.
struct Exact {
    bool negative;
    int exponent;
    Wide significand;
};

int width(Wide value) {
    const auto high = static_cast<uint64_t>(value >> 64);
    return high != 0 ? 128 - std::countl_zero(high)
                     : 64 - std::countl_zero(static_cast<uint64_t>(value));
}

Wide shift_right_sticky(Wide value, int count) {
    if (count >= 128) {
        return value != 0;
    }
    const Wide kept = value >> count;
    return kept | (kept << count != value);
}

// The same non-zero value, with a significand of `bits` bits.
Exact widen(Exact value, int bits) {
    const int shift = bits - width(value.significand);
    return {value.negative, value.exponent - shift, value.significand << shift};
}

Exact unpack(Format format, uint64_t a) {
    const int biased = static_cast<int>(format.magnitude(a) >> format.fraction_bits);
    const uint64_t fraction = a & (format.smallest_normal() - 1);
    return {format.is_negative(a),
            std::max(biased, 1) - format.bias() - static_cast<int>(format.fraction_bits),
            biased == 0 ? fraction : fraction | format.smallest_normal()};
}

struct Rounded {
    Wide units;
    bool is_inexact;
};

// Rounds to a multiple of 2^unit_exponent. The caller knows that the count fits.
Rounded round_to(const Exact& value, int unit_exponent, Rounding rounding) {
    const int shift = unit_exponent - value.exponent;
    if (shift <= 0) {
        return {value.significand << -shift, false};
    }
    const Wide quarters =
        shift == 1 ? value.significand << 1 : shift_right_sticky(value.significand, shift - 2);
    const Wide units = quarters >> 2;
    const auto rest = static_cast<unsigned>(quarters & 3);

    bool away = false;
    switch (rounding) {
    case Rounding::nearest_even:
        away = rest > 2 || (rest == 2 && (units & 1) != 0);
        break;
    case Rounding::nearest_away:
        away = rest >= 2;
        break;
    case Rounding::down:
        away = rest != 0 && value.negative;
        break;
    case Rounding::up:
        away = rest != 0 && !value.negative;
        break;
    case Rounding::toward_zero:
        break;
    }
    return {units + away, rest != 0};
}

uint64_t with_sign(Format format, bool negative, uint64_t magnitude) {
    return negative ? magnitude | format.sign_bit() : magnitude;
}

uint64_t overflowed(const Arithmetic& to, bool negative) {
    to.flags |= overflow | inexact;
    const bool saturates = to.rounding == Rounding::toward_zero ||
                           to.rounding == (negative ? Rounding::up : Rounding::down);
    return with_sign(to.format, negative, to.format.infinity() - (saturates ? 1 : 0));
}

uint64_t pack(const Arithmetic& to, const Exact& value) {
    const Format format = to.format;
    if (value.significand == 0) {
        return with_sign(format, value.negative, 0);
    }
    const int fraction_bits = static_cast<int>(format.fraction_bits);
    const int lowest_normal = 1 - format.bias();
    const int leading = value.exponent + width(value.significand) - 1;
    if (leading > format.bias()) {
        return overflowed(to, value.negative);
    }

    const int exponent = std::max(leading, lowest_normal);
    const Rounded rounded = round_to(value, exponent - fraction_bits, to.rounding);
    // The hidden bit, and any carry out of the fraction, add into the exponent field.
    const uint64_t magnitude = (static_cast<uint64_t>(exponent - lowest_normal) << fraction_bits) +
                               static_cast<uint64_t>(rounded.units);
    if (magnitude >= format.infinity()) {
        return overflowed(to, value.negative);
    }
    if (rounded.is_inexact) {
        to.flags |= inexact;
        if (leading < lowest_normal) {
            // Tiny means still below the normal range after rounding at full precision.
            const Wide unbounded = round_to(value, leading - fraction_bits, to.rounding).units;
            if (leading - fraction_bits + width(unbounded) - 1 < lowest_normal) {
                to.flags |= underflow;
            }
        }
    }
    return with_sign(format, value.negative, magnitude);
}

Exact product(const Exact& a, const Exact& b) {
    return {a.negative != b.negative, a.exponent + b.exponent, a.significand * b.significand};
}

Exact sum(Exact a, Exact b, Rounding rounding) {
    const Exact cancelled = {rounding == Rounding::down, 0, 0};
    if (b.significand == 0) {
        return a.significand == 0 && a.negative != b.negative ? cancelled : a;
    }
    if (a.significand == 0) {
        return b;
    }
    // A product has at most 106 bits, so bits are lost only when too few can cancel to matter.
    constexpr int aligned_bits = 126;
    a = widen(a, aligned_bits);
    b = widen(b, aligned_bits);
    if (std::pair(a.exponent, a.significand) < std::pair(b.exponent, b.significand)) {
        std::swap(a, b);
    }
    const Wide smaller = shift_right_sticky(b.significand, a.exponent - b.exponent);
    a.significand = a.negative == b.negative ? a.significand + smaller : a.significand - smaller;
    return a.significand == 0 ? cancelled : a;
}

uint64_t nan_result(const Arithmetic& to, bool is_invalid) {
    if (is_invalid) {
        to.flags |= invalid;
    }
    return to.format.canonical_nan();
}

bool either_nan(Format format, uint64_t a, uint64_t b) {
    return format.is_nan(a) || format.is_nan(b);
}

bool either_signalling(Format format, uint64_t a, uint64_t b) {
    return format.is_signalling(a) || format.is_signalling(b);
}

}  // namespace

uint64_t Arithmetic::add(uint64_t a, uint64_t b) const {
    if (either_nan(format, a, b)) {
        return nan_result(*this, either_signalling(format, a, b));
    }
    if (format.is_infinite(a)) {
        return (a ^ b) == format.sign_bit() ? nan_result(*this, true) : a;
    }
    if (format.is_infinite(b)) {
        return b;
    }
    return pack(*this, sum(unpack(format, a), unpack(format, b), rounding));
}

uint64_t Arithmetic::multiply(uint64_t a, uint64_t b) const {
    if (either_nan(format, a, b)) {
        return nan_result(*this, either_signalling(format, a, b));
    }
    if (format.is_infinite(a) || format.is_infinite(b)) {
        return format.is_zero(a) || format.is_zero(b)
                   ? nan_result(*this, true)
                   : with_sign(format, format.is_negative(a ^ b), format.infinity());
    }
    return pack(*this, product(unpack(format, a), unpack(format, b)));
}

uint64_t Arithmetic::multiply_add(uint64_t a, uint64_t b, uint64_t c) const {
    if (std::max(format.magnitude(a), format.magnitude(b)) >= format.infinity()) {
        // This product is not finite, so nothing is rounded twice.
        return add(multiply(a, b), c);
    }
    if (format.magnitude(c) >= format.infinity()) {
        return add(0, c);
    }
    return pack(*this,
                sum(product(unpack(format, a), unpack(format, b)), unpack(format, c), rounding));
}

uint64_t Arithmetic::divide(uint64_t a, uint64_t b) const {
    if (either_nan(format, a, b)) {
        return nan_result(*this, either_signalling(format, a, b));
    }
    const bool negative = format.is_negative(a ^ b);
    if (format.is_infinite(a)) {
        return format.is_infinite(b) ? nan_result(*this, true)
                                     : with_sign(format, negative, format.infinity());
    }
    if (format.is_zero(b)) {
        if (format.is_zero(a)) {
            return nan_result(*this, true);
        }
        flags |= divide_by_zero;
        return with_sign(format, negative, format.infinity());
    }
    if (format.is_zero(a) || format.is_infinite(b)) {
        return with_sign(format, negative, 0);
    }
    const Exact dividend = widen(unpack(format, a), 126);
    const Exact divisor = widen(unpack(format, b), 64);
    const Wide quotient = dividend.significand / divisor.significand;
    const bool has_remainder = quotient * divisor.significand != dividend.significand;
    return pack(*this, {negative, dividend.exponent - divisor.exponent, quotient | has_remainder});
}

uint64_t Arithmetic::square_root(uint64_t a) const {
    if (format.is_nan(a)) {
        return nan_result(*this, format.is_signalling(a));
    }
    if (format.is_zero(a) || a == format.infinity()) {
        return a;
    }
    if (format.is_negative(a)) {
        return nan_result(*this, true);
    }
    const int root_bits = static_cast<int>(format.fraction_bits) + 4;
    Exact square = widen(unpack(format, a), 2 * root_bits - 1);
    if (square.exponent % 2 != 0) {
        square = widen(square, 2 * root_bits);
    }
    uint64_t root = 0;
    for (uint64_t bit = uint64_t{1} << (root_bits - 1); bit != 0; bit >>= 1) {
        const Wide candidate = root | bit;
        root |= candidate * candidate <= square.significand ? bit : 0;
    }
    const bool has_remainder = Wide{root} * root != square.significand;
    return pack(*this, {false, square.exponent / 2, Wide{root} | has_remainder});
}

uint64_t Arithmetic::convert(Format from, uint64_t a) const {
    if (from.is_nan(a)) {
        return nan_result(*this, from.is_signalling(a));
    }
    if (from.is_infinite(a)) {
        return with_sign(format, from.is_negative(a), format.infinity());
    }
    return pack(*this, unpack(from, a));
}

uint64_t Arithmetic::from_integer(bool negative, uint64_t magnitude) const {
    return pack(*this, {negative, 0, magnitude});
}

uint64_t Arithmetic::to_integer(uint64_t a, int64_t lowest, uint64_t highest) const {
    const bool negative = format.is_negative(a) && !format.is_nan(a);
    const Exact value = unpack(format, a);
    if (format.magnitude(a) < format.infinity() && value.exponent < 64) {
        const Rounded rounded = round_to(value, 0, rounding);
        if (rounded.units <= (negative ? 0 - static_cast<uint64_t>(lowest) : highest)) {
            flags |= rounded.is_inexact ? inexact : 0;
            const auto magnitude = static_cast<uint64_t>(rounded.units);
            return negative ? 0 - magnitude : magnitude;
        }
    }
    flags |= invalid;
    return negative ? lowest : highest;
}

}  // namespace vnpu::cpu::soft
