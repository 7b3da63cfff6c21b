// SPDX-License-Identifier: MIT
// Scalar maths. The transcendental functions take floats and work in double precision, which costs
// a tile no more and leaves them within one unit in the last place.
#pragma once

#include <stdint.h>

namespace vnpu::kernel {

template <typename T>
concept Real = __is_same(T, float) || __is_same(T, double);

inline constexpr float infinity = __builtin_inff();
inline constexpr float not_a_number = __builtin_nanf("");

template <typename T>
constexpr T min(T a, T b) {
    return b < a ? b : a;
}

template <typename T>
constexpr T max(T a, T b) {
    return a < b ? b : a;
}

template <typename T>
constexpr T clamp(T value, T low, T high) {
    return min(max(value, low), high);
}

template <typename T>
constexpr T ceil_div(T dividend, T divisor) {
    return dividend / divisor + (dividend % divisor > 0);
}

template <typename T>
constexpr T abs(T x) {
    if constexpr (Real<T>) {
        return static_cast<T>(__builtin_fabs(x));
    } else {
        return x < 0 ? -x : x;
    }
}

template <Real T>
constexpr bool is_nan(T x) {
    return __builtin_isnan(x);
}

template <Real T>
constexpr bool is_finite(T x) {
    return __builtin_isfinite(x);
}

template <Real T>
inline T copysign(T magnitude, T sign) {
    return static_cast<T>(__builtin_copysign(magnitude, sign));
}

template <Real T>
inline T sqrt(T x) {
    return static_cast<T>(__builtin_sqrt(x));
}

inline float fma(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
}

inline double fma(double a, double b, double c) {
    return __builtin_fma(a, b, c);
}

template <Real T>
inline T trunc(T x) {
    return abs(x) < 0x1p52 ? copysign(static_cast<T>(static_cast<int64_t>(x)), x) : x;
}

template <Real T>
inline T floor(T x) {
    const T whole = trunc(x);
    return whole > x ? whole - 1 : whole;
}

template <Real T>
inline T ceil(T x) {
    return -floor(-x);
}

// To the nearest integer; ties go to the even one.
template <Real T>
inline T rint(T x) {
    const double size = abs(x);
    return size < 0x1p52 ? copysign(static_cast<T>(size + 0x1p52 - 0x1p52), x) : x;
}

namespace detail {

inline constexpr double ln2 = 0.6931471805599453;
inline constexpr double half_pi = 1.5707963267948966;

// (exp(x) - 1) / x, for |x| up to ln(2) / 2.
inline double exp_series(double x) {
    double sum = 1;
#pragma clang loop unroll(full)
    for (int n = 11; n > 1; --n) {
        sum = 1 + sum * x * (1.0 / n);
    }
    return sum;
}

// Saturates outside the range of float. x is not a NaN.
inline double wide_exp(double x) {
    x = clamp(x, -200.0, 200.0);
    const double exponent = rint(x * (1 / ln2));
    const double rest = x - exponent * ln2;
    const auto scale = __builtin_bit_cast(double, (static_cast<int64_t>(exponent) + 1023) << 52);
    return (1 + rest * exp_series(rest)) * scale;
}

// x is not negative.
inline double wide_log(float x) {
    if (x == 0 || !is_finite(x)) {
        return x == 0 ? -__builtin_inf() : x;
    }
    constexpr auto sqrt_half = __builtin_bit_cast(int64_t, 0.7071067811865476);
    const auto bits = __builtin_bit_cast(int64_t, static_cast<double>(x));
    const int64_t exponent = (bits - sqrt_half) >> 52;
    const auto mantissa = __builtin_bit_cast(double, bits - (exponent << 52));
    const double s = (mantissa - 1) / (mantissa + 1);
    double sum = 0;  // atanh(s) / s
#pragma clang loop unroll(full)
    for (int n = 15; n > 0; n -= 2) {
        sum = sum * (s * s) + 1.0 / n;
    }
    return static_cast<double>(exponent) * ln2 + 2 * s * sum;
}

// sin(x + quarter_turns * pi / 2), for a finite x.
inline double shifted_sin(float x, int quarter_turns) {
    // Each part of 2 / pi has 24 bits, so its product with x is exact and whole turns can be
    // dropped from it, however large x is.
    constexpr double two_over_pi[] = {0xa2f983p-24,  0x6e4e44p-48,  0x1529fcp-72,  0x2757d1p-96,
                                      0xf534ddp-120, 0xc0db62p-144, 0x95993cp-168, 0x439041p-192};
    double fraction = 0;
    for (const double part : two_over_pi) {
        const double product = x * part;
        fraction += product - 4 * rint(product / 4);
        const double whole = rint(fraction);
        quarter_turns += static_cast<int>(whole);
        fraction -= whole;
    }
    const double angle = fraction * half_pi;
    const bool cosine = (quarter_turns & 1) != 0;
    double sum = 1;
    for (int n = cosine ? 12 : 13; n > 1; n -= 2) {
        sum = 1 - sum * angle * angle / (n * (n - 1));
    }
    const double value = cosine ? sum : sum * angle;
    return (quarter_turns & 2) != 0 ? -value : value;
}

}  // namespace detail

inline float exp(float x) {
    return is_nan(x) ? x : static_cast<float>(detail::wide_exp(x));
}

inline float log(float x) {
    return x < 0 ? not_a_number : static_cast<float>(detail::wide_log(x));
}

// Special cases are those of C's powf.
inline float pow(float base, float exponent) {
    if (exponent == 0 || base == 1 || (base == -1 && abs(exponent) == infinity)) {
        return 1;
    }
    const bool whole = trunc(exponent) == exponent;
    if (is_nan(base) || is_nan(exponent) || (base < 0 && is_finite(base) && !whole)) {
        return not_a_number;
    }
    const auto size = static_cast<float>(detail::wide_exp(exponent * detail::wide_log(abs(base))));
    const bool odd = whole && trunc(exponent / 2) != exponent / 2;
    return odd ? copysign(size, base) : size;
}

inline float sin(float x) {
    if (x == 0) {
        return x;
    }
    return is_finite(x) ? static_cast<float>(detail::shifted_sin(x, 0)) : not_a_number;
}

inline float cos(float x) {
    return is_finite(x) ? static_cast<float>(detail::shifted_sin(x, 1)) : not_a_number;
}

inline float tanh(float x) {
    if (is_nan(x)) {
        return x;
    }
    const double twice = 2.0 * x;
    const double excess =
        abs(twice) < 0.3 ? twice * detail::exp_series(twice) : detail::wide_exp(twice) - 1;
    return static_cast<float>(excess / (excess + 2));
}

inline float erf(float x) {
    if (!(abs(x) < 4)) {
        return is_nan(x) ? x : copysign(1.0f, x);
    }
    // The series whose terms are all positive, so that nothing cancels.
    const double square = static_cast<double>(x) * x;
    double sum = 1;
    double term = 1;
    for (int n = 3; term > sum * 0x1p-36; n += 2) {
        term *= 2 * square / n;
        sum += term;
    }
    constexpr double two_over_sqrt_pi = 1.1283791670955126;
    return static_cast<float>(two_over_sqrt_pi * x * sum * detail::wide_exp(-square));
}

}  // namespace vnpu::kernel
