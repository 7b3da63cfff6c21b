// SPDX-License-Identifier: MIT
#include "datapath/scalar_functions.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <type_traits>

namespace vnpu::datapath {
namespace {

double sigmoid(double x) {
    const double power = std::exp(-std::abs(x));
    return (x < 0 ? power : 1) / (1 + power);
}

double softplus(double x) {
    return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

// Gives `value` back if it is NaN, and `high` if the limits cross.
template <typename T>
T clamp(T value, T low, T high) {
    return std::min(std::max(value, low), high);
}

// Older C libraries take a step for each bit between the exponents, which is microseconds.
double truncated_remainder(double a, double b) {
    if (!std::isfinite(a) || !std::isfinite(b) || b == 0 || std::abs(a) < std::abs(b)) {
        return std::fmod(a, b);
    }
    int a_exponent = 0;
    int b_exponent = 0;
    auto rest = static_cast<uint64_t>(std::frexp(std::abs(a), &a_exponent) * 0x1p53);
    const auto divisor = static_cast<uint64_t>(std::frexp(std::abs(b), &b_exponent) * 0x1p53);
    rest %= divisor;
    for (int shift = a_exponent - b_exponent; shift > 0; shift -= 64) {
        rest = (static_cast<__uint128_t>(rest) << std::min(shift, 64)) % divisor;
    }
    return std::copysign(std::ldexp(static_cast<double>(rest), b_exponent - 53), a);
}

double unary(uint32_t function, double a, double alpha, double beta) {
    using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
    // clang-format off
    switch (function) {
    case VNPU_FN_RELU: return std::max(a, 0.0);
    case VNPU_FN_CLAMP: return clamp(a, alpha, beta);
    case VNPU_FN_ABS: return std::abs(a);
    case VNPU_FN_NEG: return -a;
    case VNPU_FN_SIGN: return std::isnan(a) ? a : (a > 0) - (a < 0);
    case VNPU_FN_FLOOR: return std::floor(a);
    case VNPU_FN_CEIL: return std::ceil(a);
    case VNPU_FN_ROUND: return std::rint(a);
    case VNPU_FN_AFFINE: return alpha * a + beta;
    case VNPU_FN_RECIPROCAL: return 1 / a;
    case VNPU_FN_SQRT: return std::sqrt(a);
    case VNPU_FN_RSQRT: return 1 / std::sqrt(a);
    case VNPU_FN_EXP: return std::exp(a);
    case VNPU_FN_ERF: return std::erf(a);
    case VNPU_FN_TANH: return std::tanh(a);
    case VNPU_FN_SIGMOID: return sigmoid(a);
    case VNPU_FN_SWISH: return a * sigmoid(alpha * a);
    case VNPU_FN_GELU: return a * std::erfc(-a / sqrt2) / 2;
    case VNPU_FN_GELU_TANH: return a * sigmoid(2 * sqrt2 * inv_sqrtpi * a * (1 + 0.044715 * a * a));
    case VNPU_FN_LEAKY_RELU: return a < 0 ? alpha * a : a;
    case VNPU_FN_THRESHOLDED_RELU: return a > alpha ? a : 0;
    case VNPU_FN_HARD_SIGMOID: return clamp(alpha * a + beta, 0.0, 1.0);
    case VNPU_FN_HARD_SWISH: return a * clamp(a / 6 + 0.5, 0.0, 1.0);
    case VNPU_FN_SOFTSIGN: return a / (1 + std::abs(a));
    case VNPU_FN_SHRINK: return a < -alpha ? a + beta : (a > alpha ? a - beta : 0);
    case VNPU_FN_IS_NAN: return std::isnan(a);
    case VNPU_FN_IS_INF: return std::isinf(a) && (a > 0 ? alpha : beta) != 0;
    case VNPU_FN_NOT: return a == 0;
    case VNPU_FN_LOG: return std::log(a);
    case VNPU_FN_SOFTPLUS: return softplus(a);
    case VNPU_FN_MISH: return a * std::tanh(softplus(a));
    case VNPU_FN_ELU: return a < 0 ? alpha * std::expm1(a) : a;
    case VNPU_FN_SELU: return beta * (a < 0 ? alpha * std::expm1(a) : a);
    case VNPU_FN_CELU: return a < 0 ? alpha * std::expm1(a / alpha) : a;
    case VNPU_FN_SIN: return std::sin(a);
    case VNPU_FN_COS: return std::cos(a);
    case VNPU_FN_TAN: return std::tan(a);
    case VNPU_FN_ASIN: return std::asin(a);
    case VNPU_FN_ACOS: return std::acos(a);
    case VNPU_FN_ATAN: return std::atan(a);
    case VNPU_FN_SINH: return std::sinh(a);
    case VNPU_FN_COSH: return std::cosh(a);
    case VNPU_FN_ASINH: return std::asinh(a);
    case VNPU_FN_ACOSH: return std::acosh(a);
    case VNPU_FN_ATANH: return std::atanh(a);
    default: return a;
    }
    // clang-format on
}

template <typename T>
T with_sign_of_divisor(T remainder, T divisor) {
    return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

double evaluate(uint32_t function, double a, double b, double c, double alpha, double beta) {
    // clang-format off
    switch (function) {
    case VNPU_FN_ADD: return a + b;
    case VNPU_FN_SUB: return a - b;
    case VNPU_FN_MUL: return a * b;
    case VNPU_FN_DIV: return a / b;
    case VNPU_FN_MIN: return std::isnan(b) ? b : std::min(a, b);
    case VNPU_FN_MAX: return std::isnan(b) ? b : std::max(a, b);
    case VNPU_FN_PRELU: return a < 0 ? a * b : a;
    case VNPU_FN_SWIGLU: return a * sigmoid(a) * b;
    case VNPU_FN_EQUAL: return a == b;
    case VNPU_FN_NOT_EQUAL: return a != b;
    case VNPU_FN_LESS: return a < b;
    case VNPU_FN_LESS_EQUAL: return a <= b;
    case VNPU_FN_GREATER: return a > b;
    case VNPU_FN_GREATER_EQUAL: return a >= b;
    case VNPU_FN_POW: return b == 2 ? a * a : std::pow(a, b);
    case VNPU_FN_MOD: return with_sign_of_divisor(truncated_remainder(a, b), b);
    case VNPU_FN_FMOD: return truncated_remainder(a, b);
    case VNPU_FN_SELECT: return a != 0 ? b : c;
    case VNPU_FN_MUL_ADD: return a * b + c;
    case VNPU_FN_CLIP: return clamp(a, b, c);
    case VNPU_FN_QUANTIZE: return std::min(std::fmax(std::rint(a / b) + c, alpha), beta);
    case VNPU_FN_DEQUANTIZE: return (a - c) * b;
    case VNPU_FN_ROUNDED_SUM: return std::rint(alpha * a + (beta * b + c));
    default: return unary(function, a, alpha, beta);
    }
    // clang-format on
}

// A negative exponent gives the truncated quotient.
template <typename T>
uint64_t integer_power(T base, T exponent) {
    if (exponent < 0 && base != 1 && base != static_cast<T>(-1)) {
        return 0;
    }
    uint64_t result = 1;
    auto square = static_cast<uint64_t>(base);
    for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
        result *= bits & 1 ? square : 1;
    }
    return result;
}

// Arithmetic is unsigned, which wraps.
template <typename T>
[[gnu::always_inline]] inline uint64_t evaluate_integers(uint32_t function, T a, T b, T c) {
    const auto x = static_cast<uint64_t>(a);
    const auto y = static_cast<uint64_t>(b);
    const bool by_minus_one = std::is_signed_v<T> && b == static_cast<T>(-1);  // can overflow
    // clang-format off
    switch (function) {
    case VNPU_FN_RELU: return std::max<T>(a, 0);
    case VNPU_FN_ABS: return a < 0 ? -x : x;
    case VNPU_FN_NEG: return -x;
    case VNPU_FN_SIGN: return (a > 0) - (a < 0);
    case VNPU_FN_IS_NAN: return 0;
    case VNPU_FN_NOT: return a == 0;
    case VNPU_FN_BIT_NOT: return ~x;
    case VNPU_FN_ADD: return x + y;
    case VNPU_FN_SUB: return x - y;
    case VNPU_FN_MUL: return x * y;
    case VNPU_FN_DIV: return b == 0 ? 0 : (by_minus_one ? -x : a / b);
    case VNPU_FN_MIN: return std::min(a, b);
    case VNPU_FN_MAX: return std::max(a, b);
    case VNPU_FN_PRELU: return a < 0 ? x * y : x;
    case VNPU_FN_EQUAL: return a == b;
    case VNPU_FN_NOT_EQUAL: return a != b;
    case VNPU_FN_LESS: return a < b;
    case VNPU_FN_LESS_EQUAL: return a <= b;
    case VNPU_FN_GREATER: return a > b;
    case VNPU_FN_GREATER_EQUAL: return a >= b;
    case VNPU_FN_BIT_AND: return x & y;
    case VNPU_FN_BIT_OR: return x | y;
    case VNPU_FN_BIT_XOR: return x ^ y;
    case VNPU_FN_SHIFT_LEFT: return y < 64 ? x << y : 0;
    case VNPU_FN_SHIFT_RIGHT: return y < 64 ? a >> y : a >> 63 >> 1;
    case VNPU_FN_POW: return integer_power(a, b);
    case VNPU_FN_MOD: return b == 0 || by_minus_one ? 0 : with_sign_of_divisor(a % b, b);
    case VNPU_FN_FMOD: return b == 0 || by_minus_one ? 0 : a % b;
    case VNPU_FN_SELECT: return a != 0 ? b : c;
    case VNPU_FN_MUL_ADD: return x * y + static_cast<uint64_t>(c);
    case VNPU_FN_CLIP: return clamp(a, b, c);
    default: return x;
    }
    // clang-format on
}

template <typename T>
void map(ElementwiseBlock block) {
    for (uint32_t unused = VNPU_FN_INPUTS(block.function); unused < 3; ++unused) {
        block.in[unused] = block.in[0];
    }
    for (int64_t row = 0; row < block.rows; ++row) {
        const auto at = [row](Rows rows) {
            return reinterpret_cast<T*>(rows.data + row * rows.stride);
        };
        T* out = at(block.out);
        const T* a = at(block.in[0]);
        const T* b = at(block.in[1]);
        const T* c = at(block.in[2]);
        for (int64_t i = 0; i < block.columns; ++i) {
            if constexpr (std::is_integral_v<T>) {
                out[i] = static_cast<T>(evaluate_integers(block.function, a[i], b[i], c[i]));
            } else {
                out[i] = static_cast<T>(
                    evaluate(block.function, a[i], b[i], c[i], block.alpha, block.beta));
            }
        }
    }
}

// As in ONNX Runtime, a square or a cube is a product of integers, and other powers are truncated.
template <typename T>
void raise_integers(const ElementwiseBlock& block) {
    for (int64_t row = 0; row < block.rows; ++row) {
        const auto at = [row](Rows rows) { return rows.data + row * rows.stride; };
        auto* out = reinterpret_cast<T*>(at(block.out));
        const auto* bases = reinterpret_cast<const T*>(at(block.in[0]));
        const auto* exponents = reinterpret_cast<const double*>(at(block.in[1]));
        for (int64_t i = 0; i < block.columns; ++i) {
            const double exponent = exponents[i];
            out[i] = exponent == 2 || exponent == 3
                         ? static_cast<T>(integer_power<T>(bases[i], exponent == 2 ? 2 : 3))
                         : truncate<T>(std::pow(static_cast<double>(bases[i]), exponent));
        }
    }
}

}  // namespace

void power_of_integers(const ElementwiseBlock& block, uint32_t format) {
    (format == VNPU_FORMAT_I64 ? raise_integers<int64_t> : raise_integers<uint64_t>)(block);
}

Forms function_forms(uint32_t function) {
    switch (function) {
    case VNPU_FN_IDENTITY:
    case VNPU_FN_RELU:
    case VNPU_FN_ABS ... VNPU_FN_SIGN:
    case VNPU_FN_IS_NAN:
    case VNPU_FN_NOT:
    case VNPU_FN_ADD ... VNPU_FN_PRELU:
    case VNPU_FN_EQUAL ... VNPU_FN_GREATER_EQUAL:
    case VNPU_FN_POW ... VNPU_FN_FMOD:
    case VNPU_FN_SELECT ... VNPU_FN_CLIP:
        return Forms::both;
    case VNPU_FN_BIT_NOT:
    case VNPU_FN_BIT_AND ... VNPU_FN_SHIFT_RIGHT:
        return Forms::integer;
    case VNPU_FN_CLAMP:
    case VNPU_FN_FLOOR ... VNPU_FN_SHRINK:
    case VNPU_FN_IS_INF:
    case VNPU_FN_LOG ... VNPU_FN_ATANH:
    case VNPU_FN_SWIGLU:
    case VNPU_FN_QUANTIZE ... VNPU_FN_ROUNDED_SUM:
        return Forms::floating;
    default:
        return Forms::none;
    }
}

void scalar_elementwise(const ElementwiseBlock& block, uint32_t format) {
    switch (format) {
    case VNPU_FORMAT_F32:
        return map<float>(block);
    case VNPU_FORMAT_F64:
        return map<double>(block);
    case VNPU_FORMAT_I64:
        return map<int64_t>(block);
    default:
        return map<uint64_t>(block);
    }
}

}  // namespace vnpu::datapath
