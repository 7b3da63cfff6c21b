// SPDX-License-Identifier: MIT
// Vector forms of the transcendental functions, good to a few units in the last place. The
// polynomials are minimax fits over the ranges named.
#pragma once

#include "datapath/simd/vector.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {

// Coefficients run from the highest power down.
template <typename... Floats>
VNPU_INLINE F32 polynomial(F32 x, float highest, Floats... others) {
    F32 sum = splat(highest);
    ((sum = multiply_add(sum, x, splat(others))), ...);
    return sum;
}

// For x in [-104, 89], or NaN.
VNPU_INLINE F32 exp_in_range(F32 x) {
    constexpr float rounder = 0x1.8p23f;  // adding it leaves an integer in the low bits
    const F32 shifted = multiply_add(x, splat(1.44269504f), splat(rounder));
    const F32 n = shifted - rounder;
    // ln 2 in two parts, so that the first product is exact.
    const F32 r = multiply_add(n, splat(2.12194440e-4f), multiply_add(n, splat(-0.693359375f), x));
    const F32 fraction = polynomial(r, 0.00139505218f, 0.00836890842f, 0.0416662053f, 0.166665187f,
                                    0.5f, 1.0f, 1.0f);  // |r| <= ln 2 / 2
#ifdef __AVX512F__
    return _mm512_scalef_ps(fraction, n);
#else
    // 2^128 is not a float, so scale in two halves.
    const U32 power = bits<U32>(shifted) - bits<uint32_t>(rounder) + 2 * 127u;
    return fraction * bits<F32>((power >> 1) << 23) * bits<F32>((power - (power >> 1)) << 23);
#endif
}

// For x <= 89, or NaN. What rounds to zero is not computed: some hosts are slow to underflow.
VNPU_INLINE F32 exp_of_negative(F32 x) {
    const I32 vanishes = x < -104.0f;
    return vanishes ? F32{} : exp_in_range(vanishes ? F32{} : x);
}

VNPU_INLINE F32 exp(F32 x) {
    return exp_of_negative(at_most(x, splat(89.0f)));
}

// The exponential never overflows, so a tiny result keeps its value.
VNPU_INLINE F32 sigmoid(F32 x) {
    const F32 power = exp_of_negative(-absolute(x));
    return (x < 0.0f ? power : splat(1.0f)) / (1.0f + power);
}

// For t >= 0.
VNPU_INLINE F32 erfc(F32 t) {
    const F32 u = at_most(t, splat(4.0f));
    const F32 log_over_t =
        polynomial(u, 5.32851175e-06f, -7.86309623e-05f, 0.000476028799f, -0.0013377373f,
                   -0.00022863724f, 0.0194122793f, -0.102870084f, -0.636604094f, -1.12838f);
    return t > 4.0f ? F32{} : exp_in_range(u * log_over_t);
}

VNPU_INLINE F32 erf(F32 x) {
    const F32 small = x * polynomial(x * x, 0.00471992794f, -0.0267581556f, 0.11282838f,
                                     -0.376126093f, 1.12837917f);
    return absolute(x) < 0.5f ? small : with_sign_of(1.0f - erfc(absolute(x)), x);
}

VNPU_INLINE F32 tanh(F32 x) {
    const F32 small = x * polynomial(x * x, -0.0059058606f, 0.0208053775f, -0.0537866814f,
                                     0.133319582f, -0.333332993f, 1.0f);
    const F32 growth = exp_in_range(at_most(2.0f * absolute(x), splat(20.0f)));
    return absolute(x) < 0.6f ? small : with_sign_of(1.0f - 2.0f / (growth + 1.0f), x);
}

VNPU_INLINE F32 gelu(F32 x) {
    const F32 tail = 0.5f * erfc(absolute(x) * 0.707106781f);
    return x * (x < 0.0f ? tail : 1.0f - tail);
}

// (1 + tanh u) / 2 is sigmoid(2u).
VNPU_INLINE F32 gelu_tanh(F32 x) {
    return x / (1.0f + exp(x * polynomial(x * x, -0.0713548163f, -1.59576912f)));
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
