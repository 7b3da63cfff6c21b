// SPDX-License-Identifier: MIT
// The compiler's vector types at the width of the path being compiled, and the few operations that
// need an intrinsic.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define VNPU_INLINE [[gnu::always_inline]] inline

// Unrolled, a sanitizer's checks and coverage counters take minutes to compile.
#ifdef VNPU_INSTRUMENTED
#define VNPU_UNROLLED
#else
#define VNPU_UNROLLED _Pragma("GCC unroll 16")
#endif

namespace vnpu::datapath::VNPU_SIMD_PATH {

#if defined(__AVX512F__)
constexpr int64_t vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int64_t vector_bytes = 32;
#else
constexpr int64_t vector_bytes = 16;
#endif
constexpr int64_t lanes = vector_bytes / 4;
constexpr float infinity = __builtin_inff();

using F32 = float __attribute__((vector_size(vector_bytes)));
using I32 = int32_t __attribute__((vector_size(vector_bytes)));
using U32 = uint32_t __attribute__((vector_size(vector_bytes)));
using U16 = uint16_t __attribute__((vector_size(vector_bytes / 2)));
using I8 = int8_t __attribute__((vector_size(vector_bytes / 4)));
using U8 = uint8_t __attribute__((vector_size(vector_bytes / 4)));

template <typename To, typename From>
VNPU_INLINE To bits(From value) {
    return __builtin_bit_cast(To, value);
}

template <typename To, typename From>
VNPU_INLINE To convert(From value) {
    return __builtin_convertvector(value, To);
}

VNPU_INLINE F32 splat(float value) {
    return value - F32{};
}

template <typename V = F32>
VNPU_INLINE V load(const void* from) {
    V value;
    __builtin_memcpy(&value, from, sizeof(V));
    return value;
}

template <typename V>
VNPU_INLINE void store(void* to, V value) {
    __builtin_memcpy(to, &value, sizeof(V));
}

// The first `count` lanes, and zeros.
template <typename V = F32>
VNPU_INLINE V load(const void* from, int64_t count) {
    if (count == lanes) {
        return load<V>(from);
    }
#ifdef __AVX512F__
    const __mmask16 mask = (1u << count) - 1;
    if constexpr (sizeof(V) == 64) {
        return bits<V>(_mm512_maskz_loadu_epi32(mask, from));
    } else if constexpr (sizeof(V) == 32) {
        return bits<V>(_mm256_maskz_loadu_epi16(mask, from));
    } else {
        return bits<V>(_mm_maskz_loadu_epi8(mask, from));
    }
#else
    V value{};
    __builtin_memcpy(&value, from, count * sizeof(value[0]));
    return value;
#endif
}

template <typename V>
VNPU_INLINE void store(void* to, V value, int64_t count) {
    if (count == lanes) {
        return store(to, value);
    }
#ifdef __AVX512F__
    const __mmask16 mask = (1u << count) - 1;
    if constexpr (sizeof(V) == 64) {
        _mm512_mask_storeu_epi32(to, mask, bits<__m512i>(value));
    } else if constexpr (sizeof(V) == 32) {
        _mm256_mask_storeu_epi16(to, mask, bits<__m256i>(value));
    } else {
        _mm_mask_storeu_epi8(to, mask, bits<__m128i>(value));
    }
#else
    __builtin_memcpy(to, &value, count * sizeof(value[0]));
#endif
}

// Calls body(first, count) for each vector's worth of `size` elements.
template <typename Body>
VNPU_INLINE void for_each_vector(int64_t size, const Body& body) {
    int64_t first = 0;
    for (; first + lanes <= size; first += lanes) {
        body(first, lanes);
    }
    if (first < size) {
        body(first, size - first);
    }
}

// `value` in the first `count` lanes, and `rest` in the others.
VNPU_INLINE F32 first_lanes(F32 value, int64_t count, float rest) {
    constexpr int32_t lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    if (count == lanes) {
        return value;
    }
    return load<I32>(lane_numbers) < static_cast<int32_t>(count) ? value : splat(rest);
}

#if defined(__AVX2__) || defined(__aarch64__)
constexpr bool fuses_products = true;
#else
constexpr bool fuses_products = false;
#endif

VNPU_INLINE F32 multiply_add(F32 a, F32 b, F32 c) {
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

// These give `value` back if it is NaN.
VNPU_INLINE F32 at_least(F32 value, F32 limit) {
    return limit > value ? limit : value;
}

VNPU_INLINE F32 at_most(F32 value, F32 limit) {
    return limit < value ? limit : value;
}

VNPU_INLINE F32 clamp(F32 value, float low, float high) {
    return at_most(at_least(value, splat(low)), splat(high));
}

VNPU_INLINE I32 is_nan(F32 value) {
    return value != value;  // NOLINT(misc-redundant-expression)
}

VNPU_INLINE bool any_lane(I32 condition) {
#if defined(__AVX512F__)
    return _mm512_movepi32_mask(bits<__m512i>(condition)) != 0;
#elif defined(__AVX2__)
    return _mm256_movemask_ps(bits<F32>(condition)) != 0;
#else
    return (condition[0] | condition[1] | condition[2] | condition[3]) != 0;
#endif
}

// These give NaN if either is.
VNPU_INLINE F32 maximum(F32 a, F32 b) {
    return is_nan(b) ? b : at_least(a, b);
}

VNPU_INLINE F32 minimum(F32 a, F32 b) {
    return is_nan(b) ? b : at_most(a, b);
}

VNPU_INLINE F32 absolute(F32 value) {
    return bits<F32>(bits<U32>(value) & 0x7fffffffu);
}

VNPU_INLINE F32 with_sign_of(F32 magnitude, F32 sign) {
    return bits<F32>(bits<U32>(absolute(magnitude)) | (bits<U32>(sign) & 0x80000000u));
}

VNPU_INLINE F32 round_to_even(F32 value) {
#if defined(__AVX512F__)
    return _mm512_roundscale_ps(value, _MM_FROUND_TO_NEAREST_INT);
#elif defined(__AVX2__)
    return _mm256_round_ps(value, _MM_FROUND_TO_NEAREST_INT);
#else
    const F32 size = absolute(value);
    return size < 0x1p23f ? with_sign_of(size + 0x1p23f - 0x1p23f, value) : value;
#endif
}

VNPU_INLINE F32 square_root(F32 value) {
    VNPU_UNROLLED
    for (int lane = 0; lane < lanes; ++lane) {
        value[lane] = __builtin_sqrtf(value[lane]);
    }
    return value;
}

VNPU_INLINE F32 from_f16(U16 half) {
#if defined(__AVX512F__)
    return _mm512_cvtph_ps(bits<__m256i>(half));
#elif defined(__AVX2__)
    return _mm256_cvtph_ps(bits<__m128i>(half));
#else
    const I32 size = convert<I32>(half) & 0x7fff;
    const I32 normal = (size << 13) + (112 << 23);
    const I32 special = (size << 13) | 0x7f800000;
    const F32 value =
        size < 0x400 ? convert<F32>(size) * 0x1p-24f : bits<F32>(size < 0x7c00 ? normal : special);
    return with_sign_of(value, bits<F32>(convert<U32>(half) << 16));
#endif
}

VNPU_INLINE U16 to_f16(F32 value) {
#if defined(__AVX512F__)
    return bits<U16>(_mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__AVX2__)
    return bits<U16>(_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
#else
    const F32 size = absolute(value);
    const U32 word = bits<U32>(size);
    // Adding 0.5 leaves the bits of a denormal half at the bottom, correctly rounded.
    const U32 denormal = bits<U32>(size + 0.5f) - 0x3f000000u;
    const U32 normal = (word - (112u << 23) + 0xfffu + ((word >> 13) & 1u)) >> 13;
    U32 half = size < 0x1p-14f ? denormal : normal;
    half = size >= 65536.0f ? U32{} + 0x7c00u : half;
    half = is_nan(size) ? U32{} + 0x7e00u : half;
    return convert<U16>(half | ((bits<U32>(value) >> 16) & 0x8000u));
#endif
}

VNPU_INLINE F32 from_bf16(U16 half) {
    return bits<F32>(convert<U32>(half) << 16);
}

VNPU_INLINE U16 to_bf16(F32 value) {
    const U32 word = bits<U32>(value);
    const U32 rounded = word + 0x7fffu + ((word >> 16) & 1u);
    return convert<U16>((is_nan(value) ? word | 0x400000u : rounded) >> 16);
}

// Like a conversion to 64 bits that saturates, of which only the low byte is kept.
VNPU_INLINE U8 to_byte(F32 value) {
    const I32 small = convert<I32>(absolute(value) < 0x1p31f ? value : F32{});
    return convert<U8>(small | (value >= 0x1p63f));
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
