// SPDX-License-Identifier: MIT
// The elementwise functions that have a vector form in F32.
#include <type_traits>

#include "datapath/simd/maths.h"
#include "datapath/simd/path.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {
namespace {

template <typename Function>
bool map(const ElementwiseBlock& block, Function function) {
    for (int64_t row = 0; row < block.rows; ++row) {
        std::byte* out = block.out.data + row * block.out.stride;
        const std::byte* a = block.in[0].data + row * block.in[0].stride;
        const std::byte* b = block.in[1].data + row * block.in[1].stride;
        const std::byte* c = block.in[2].data + row * block.in[2].stride;
        for_each_vector(
            block.columns, [&](int64_t i, int64_t count) __attribute__((always_inline)) {
                const auto at = [&](const std::byte* in) { return load(in + i * 4, count); };
                if constexpr (std::is_invocable_v<Function, F32>) {
                    store(out + i * 4, function(at(a)), count);
                } else if constexpr (std::is_invocable_v<Function, F32, F32>) {
                    store(out + i * 4, function(at(a), at(b)), count);
                } else {
                    store(out + i * 4, function(at(a), at(b), at(c)), count);
                }
            });
    }
    return true;
}

VNPU_INLINE F32 rounded_sum(F32 a, F32 b, F32 c, float alpha, float beta) {
    return round_to_even(multiply_add(a, splat(alpha), multiply_add(b, splat(beta), c)));
}

// With `sign` as 128, the bytes are signed.
VNPU_INLINE F32 load_bytes(const std::byte* from, int64_t count, int32_t sign) {
    return convert<F32>((convert<I32>(load<U8>(from, count)) ^ sign) - sign);
}

VNPU_INLINE F32 one_if(I32 condition) {
    return condition ? splat(1.0f) : F32{};
}

VNPU_INLINE F32 round_down(F32 a) {
    const F32 nearest = round_to_even(a);
    return nearest - one_if(nearest > a);
}

bool unary(const ElementwiseBlock& block) {
    const float alpha = block.alpha;
    const float beta = block.beta;
    switch (block.function) {
    case VNPU_FN_IDENTITY:
        return map(block, [](F32 a) { return a; });
    case VNPU_FN_RELU:
        return map(block, [](F32 a) { return at_least(a, F32{}); });
    case VNPU_FN_CLAMP:
        return map(block, [=](F32 a) { return clamp(a, alpha, beta); });
    case VNPU_FN_ABS:
        return map(block, [](F32 a) { return absolute(a); });
    case VNPU_FN_NEG:
        return map(block, [](F32 a) { return -a; });
    case VNPU_FN_SIGN:
        return map(block, [](F32 a) { return is_nan(a) ? a : one_if(a > 0) - one_if(a < 0); });
    case VNPU_FN_FLOOR:
        return map(block, [](F32 a) { return round_down(a); });
    case VNPU_FN_CEIL:
        return map(block, [](F32 a) { return -round_down(-a); });
    case VNPU_FN_ROUND:
        return map(block, [](F32 a) { return round_to_even(a); });
    case VNPU_FN_AFFINE:
        return map(block, [=](F32 a) { return multiply_add(a, splat(alpha), splat(beta)); });
    case VNPU_FN_RECIPROCAL:
        return map(block, [](F32 a) { return 1.0f / a; });
    case VNPU_FN_SQRT:
        return map(block, [](F32 a) { return square_root(a); });
    case VNPU_FN_RSQRT:
        return map(block, [](F32 a) { return 1.0f / square_root(a); });
    case VNPU_FN_EXP:
        return map(block, [](F32 a) { return exp(a); });
    case VNPU_FN_ERF:
        return map(block, [](F32 a) { return erf(a); });
    case VNPU_FN_TANH:
        return map(block, [](F32 a) { return tanh(a); });
    case VNPU_FN_SIGMOID:
        return map(block, [](F32 a) { return sigmoid(a); });
    case VNPU_FN_SWISH:
        return map(block, [=](F32 a) { return a * sigmoid(alpha * a); });
    case VNPU_FN_GELU:
        return map(block, [](F32 a) { return gelu(a); });
    case VNPU_FN_GELU_TANH:
        return map(block, [](F32 a) { return gelu_tanh(a); });
    case VNPU_FN_LEAKY_RELU:
        return map(block, [=](F32 a) { return a < 0 ? a * alpha : a; });
    case VNPU_FN_THRESHOLDED_RELU:
        return map(block, [=](F32 a) { return a > alpha ? a : F32{}; });
    case VNPU_FN_HARD_SIGMOID:
        return map(block, [=](F32 a) { return clamp(polynomial(a, alpha, beta), 0, 1); });
    case VNPU_FN_HARD_SWISH:
        return map(block, [](F32 a) { return a * clamp(polynomial(a, 1.0f / 6, 0.5f), 0, 1); });
    case VNPU_FN_SOFTSIGN:
        return map(block, [](F32 a) { return a / (1.0f + absolute(a)); });
    case VNPU_FN_SHRINK:
        return map(block,
                   [=](F32 a) { return a < -alpha ? a + beta : (a > alpha ? a - beta : F32{}); });
    case VNPU_FN_IS_NAN:
        return map(block, [](F32 a) { return one_if(is_nan(a)); });
    case VNPU_FN_IS_INF: {
        const int32_t positive = alpha != 0 ? -1 : 0;
        const int32_t negative = beta != 0 ? -1 : 0;
        return map(block, [=](F32 a) {
            return one_if(((a == infinity) & positive) | ((a == -infinity) & negative));
        });
    }
    case VNPU_FN_NOT:
        return map(block, [](F32 a) { return one_if(a == 0); });
    default:
        return false;
    }
}

}  // namespace

bool elementwise(const ElementwiseBlock& block) {
    switch (block.function) {
    case VNPU_FN_ADD:
        return map(block, [](F32 a, F32 b) { return a + b; });
    case VNPU_FN_SUB:
        return map(block, [](F32 a, F32 b) { return a - b; });
    case VNPU_FN_MUL:
        return map(block, [](F32 a, F32 b) { return a * b; });
    case VNPU_FN_DIV:
        return map(block, [](F32 a, F32 b) { return a / b; });
    case VNPU_FN_MIN:
        return map(block, [](F32 a, F32 b) { return minimum(a, b); });
    case VNPU_FN_MAX:
        return map(block, [](F32 a, F32 b) { return maximum(a, b); });
    case VNPU_FN_PRELU:
        return map(block, [](F32 a, F32 b) { return a < 0 ? a * b : a; });
    case VNPU_FN_SWIGLU:
        return map(block, [](F32 a, F32 b) { return a * sigmoid(a) * b; });
    case VNPU_FN_EQUAL:
        return map(block, [](F32 a, F32 b) { return one_if(a == b); });
    case VNPU_FN_NOT_EQUAL:
        return map(block, [](F32 a, F32 b) { return one_if(a != b); });
    case VNPU_FN_LESS:
        return map(block, [](F32 a, F32 b) { return one_if(a < b); });
    case VNPU_FN_LESS_EQUAL:
        return map(block, [](F32 a, F32 b) { return one_if(a <= b); });
    case VNPU_FN_GREATER:
        return map(block, [](F32 a, F32 b) { return one_if(a > b); });
    case VNPU_FN_GREATER_EQUAL:
        return map(block, [](F32 a, F32 b) { return one_if(a >= b); });
    case VNPU_FN_SELECT:
        return map(block, [](F32 a, F32 b, F32 c) { return a != 0 ? b : c; });
    case VNPU_FN_MUL_ADD:
        return map(block, [](F32 a, F32 b, F32 c) { return multiply_add(a, b, c); });
    case VNPU_FN_CLIP:
        return map(block, [](F32 a, F32 b, F32 c) { return at_most(at_least(a, b), c); });
    case VNPU_FN_QUANTIZE:
        return map(block, [low = block.alpha, high = block.beta](F32 a, F32 b, F32 c) {
            const F32 value = round_to_even(a / b) + c;
            return at_most(value > low ? value : splat(low), splat(high));
        });
    case VNPU_FN_DEQUANTIZE:
        return map(block, [](F32 a, F32 b, F32 c) { return (a - c) * b; });
    case VNPU_FN_ROUNDED_SUM:
        return map(block, [alpha = block.alpha, beta = block.beta](F32 a, F32 b, F32 c) {
            return rounded_sum(a, b, c, alpha, beta);
        });
    default:
        return unary(block);
    }
}

void add_bytes(const ByteSumBlock& block) {
    // Copies, which the compiler need not reload after each store.
    const ElementwiseBlock sum = block.sum;
    const float low = block.low;
    const float high = block.high;
    const int32_t a_sign = block.is_signed[0] ? 128 : 0;
    const int32_t b_sign = block.is_signed[1] ? 128 : 0;
    for (int64_t row = 0; row < sum.rows; ++row) {
        std::byte* out = sum.out.data + row * sum.out.stride;
        const std::byte* a = sum.in[0].data + row * sum.in[0].stride;
        const std::byte* b = sum.in[1].data + row * sum.in[1].stride;
        const std::byte* c = sum.in[2].data + row * sum.in[2].stride;
        for_each_vector(
            sum.columns, [&](int64_t i, int64_t count) __attribute__((always_inline)) {
                const F32 value =
                    rounded_sum(load_bytes(a + i, count, a_sign), load_bytes(b + i, count, b_sign),
                                load(c + i * 4, count), sum.alpha, sum.beta);
                store(out + i, to_byte(clamp(value, low, high)), count);
            });
    }
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
