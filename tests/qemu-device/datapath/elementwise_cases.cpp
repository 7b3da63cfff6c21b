// SPDX-License-Identifier: MIT
// ELEMENTWISE, with each function written as ONNX defines it.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "qemu-device/datapath/case.h"

namespace vnpu::datapath::test {
namespace {

using Wide = __int128_t;

std::vector<uint32_t> all_functions() {
    constexpr uint32_t ranges[][2] = {{VNPU_FN_IDENTITY, VNPU_FN_BIT_NOT},
                                      {VNPU_FN_LOG, VNPU_FN_ATANH},
                                      {VNPU_FN_ADD, VNPU_FN_SHIFT_RIGHT},
                                      {VNPU_FN_POW, VNPU_FN_FMOD},
                                      {VNPU_FN_SELECT, VNPU_FN_ROUNDED_SUM}};
    std::vector<uint32_t> functions;
    for (const auto& [first, last] : ranges) {
        for (uint32_t function = first; function <= last; ++function) {
            functions.push_back(function);
        }
    }
    return functions;
}

bool is_one_of(uint32_t value, std::initializer_list<uint32_t> values) {
    return std::count(values.begin(), values.end(), value) > 0;
}

bool is_bitwise(uint32_t function) {
    return function == VNPU_FN_BIT_NOT ||
           (function >= VNPU_FN_BIT_AND && function <= VNPU_FN_SHIFT_RIGHT);
}

bool is_comparison(uint32_t function) {
    return function >= VNPU_FN_EQUAL && function <= VNPU_FN_GREATER_EQUAL;
}

// These do no arithmetic that could round or wrap.
bool only_chooses(uint32_t function) {
    return is_comparison(function) ||
           is_one_of(function,
                     {VNPU_FN_IDENTITY, VNPU_FN_RELU, VNPU_FN_ABS, VNPU_FN_SIGN, VNPU_FN_IS_NAN,
                      VNPU_FN_NOT, VNPU_FN_MIN, VNPU_FN_MAX, VNPU_FN_SELECT, VNPU_FN_CLIP});
}

bool has_integer_form(uint32_t function) {
    return only_chooses(function) || is_bitwise(function) ||
           is_one_of(function,
                     {VNPU_FN_NEG, VNPU_FN_ADD, VNPU_FN_SUB, VNPU_FN_MUL, VNPU_FN_DIV,
                      VNPU_FN_PRELU, VNPU_FN_POW, VNPU_FN_MOD, VNPU_FN_FMOD, VNPU_FN_MUL_ADD});
}

bool is_exact(uint32_t function) {
    return only_chooses(function) ||
           is_one_of(function, {VNPU_FN_CLAMP, VNPU_FN_NEG, VNPU_FN_FLOOR, VNPU_FN_CEIL,
                                VNPU_FN_ROUND, VNPU_FN_ROUNDED_SUM, VNPU_FN_THRESHOLDED_RELU,
                                VNPU_FN_IS_INF, VNPU_FN_FMOD, VNPU_FN_QUANTIZE});
}

uint64_t power(Wide base, Wide exponent) {
    if (exponent < 0) {
        return base == 1 || base == -1 ? power(base, -exponent) : 0;
    }
    const uint64_t root = exponent == 0 ? 1 : power(base, exponent / 2);
    return root * root * (exponent % 2 != 0 ? static_cast<uint64_t>(base) : 1);
}

uint64_t apply_to_integers(uint32_t function, Number x, Number y, Number z) {
    const auto a = static_cast<Wide>(x);
    const auto b = static_cast<Wide>(y);
    const bool shifts_all = b < 0 || b > 63;
    // clang-format off
    switch (function) {
    case VNPU_FN_NEG: return -a;
    case VNPU_FN_BIT_NOT: return ~a;
    case VNPU_FN_ADD: return a + b;
    case VNPU_FN_SUB: return a - b;
    case VNPU_FN_MUL: return wrap(x) * wrap(y);
    case VNPU_FN_DIV: return a / b;
    case VNPU_FN_PRELU: return a < 0 ? a * b : a;
    case VNPU_FN_BIT_AND: return a & b;
    case VNPU_FN_BIT_OR: return a | b;
    case VNPU_FN_BIT_XOR: return a ^ b;
    case VNPU_FN_SHIFT_LEFT: return shifts_all ? 0 : wrap(x) << b;
    case VNPU_FN_SHIFT_RIGHT: return a >> (shifts_all ? 64 : b);
    case VNPU_FN_POW: return power(a, b);
    case VNPU_FN_MOD: return (a % b + b) % b;
    case VNPU_FN_FMOD: return a % b;
    case VNPU_FN_MUL_ADD: return wrap(x) * wrap(y) + wrap(z);
    default: return wrap(apply(function, x, y, z, 0, 0));
    }
    // clang-format on
}

// The size of the terms whose rounding shows in the result, besides the result's own.
Number error_scale(uint32_t function, Number a, Number b, Number c) {
    switch (function) {
    case VNPU_FN_AFFINE:
    case VNPU_FN_HARD_SIGMOID:
        return 1;
    case VNPU_FN_HARD_SWISH:
    case VNPU_FN_GELU:
    case VNPU_FN_GELU_TANH:
    case VNPU_FN_SWISH:
        return std::min<Number>(std::abs(a), 1);
    case VNPU_FN_MUL_ADD:
        return std::abs(a * b) + std::abs(c);
    default:
        return 0;
    }
}

Number quantize(Number a, Number b, Number c, uint32_t arithmetic, uint32_t format) {
    const Number values = is_byte(format) ? 256 : 65536;
    const Number low = format == VNPU_FORMAT_I8 || format == VNPU_FORMAT_I16 ? -values / 2 : 0;
    const Number sum = convert(std::rint(convert(a / b, true, arithmetic)) + c, true, arithmetic);
    return std::isnan(sum) ? low : std::clamp(sum, low, low + values - 1);
}

uint32_t arithmetic_of(uint32_t function, const Tensor (&in)[3]) {
    if (function == VNPU_FN_POW && is_float(in[0].format) != is_float(in[1].format)) {
        return VNPU_FORMAT_F64;
    }
    uint32_t format = has_integer_form(function) ? VNPU_FORMAT_I64 : VNPU_FORMAT_F32;
    for (size_t i = function == VNPU_FN_SELECT ? 1 : 0; i < 3; ++i) {
        if (in[i].format == VNPU_FORMAT_F64) {
            return VNPU_FORMAT_F64;
        }
        if (is_float(in[i].format) || (in[i].format == VNPU_FORMAT_U64 && !is_float(format))) {
            format = is_float(in[i].format) ? VNPU_FORMAT_F32 : VNPU_FORMAT_U64;
        }
    }
    return format;
}

void expect_results(Case& test, const vnpu_tensor_elementwise& fields, const Index& extents,
                    const Tensor& out, const Tensor (&in)[3]) {
    const uint32_t function = fields.function;
    const uint32_t arithmetic = arithmetic_of(function, in);
    for_each_index(extents, [&](const Index& index) {
        Number values[3] = {};
        for (size_t i = 0; i < 3 && in[i].format != VNPU_FORMAT_NONE; ++i) {
            const bool is_condition = i == 0 && function == VNPU_FN_SELECT;
            values[i] = convert(test.get(in[i], index), false,
                                is_condition ? VNPU_FORMAT_BOOL : arithmetic);
        }
        const auto [a, b, c] = values;
        if (!is_float(arithmetic)) {
            const Number result = convert(apply_to_integers(function, a, b, c), false, arithmetic);
            return test.expect(out.at(index), out.format, convert(result, false, out.format));
        }
        Number result = function == VNPU_FN_QUANTIZE
                            ? quantize(a, b, c, arithmetic, out.format)
                            : apply(function, a, b, c, fields.alpha, fields.beta);
        result = convert(result, true, arithmetic);
        // Four units in the last place, and the rounding of a denormal.
        const Number unit = spacing(1, arithmetic) * (arithmetic == VNPU_FORMAT_F64 ? 64 : 1);
        const Number least = arithmetic == VNPU_FORMAT_F64 ? 0x1p-1074L : 0x1p-149L;
        const Number factor =
            function == VNPU_FN_SWIGLU ? a * b : (function == VNPU_FN_MISH ? a : 0);
        const Number denormal = least * (std::abs(factor) + (function == VNPU_FN_SWIGLU ? 9 : 2));
        const Number tolerance =
            4 * unit * (std::abs(result) + error_scale(function, a, b, c)) + denormal;
        result = apply(fields.activation.function, result, 0, 0, 0, 0);
        if (is_exact(function) || !std::isfinite(tolerance)) {
            test.expect(out.at(index), out.format, convert(result, true, out.format));
        } else {
            test.expect(out.at(index), out.format, result, tolerance);
        }
    });
}

Generator input_values(Case& test, uint32_t function, uint32_t input, uint32_t format) {
    // With inexact terms, the sum could round either way.
    if (function == VNPU_FN_ROUNDED_SUM) {
        return [&test] { return static_cast<Number>(test.integer(0, 99)); };
    }
    if (VNPU_FN_DIVIDES(function) && input == (function == VNPU_FN_POW ? 0 : 1) &&
        !is_float(format)) {
        return [values = test.any_values(format), format] {
            const Number value = convert(values(), true, format);
            return value == 0 ? 1 : value;
        };
    }
    // The product in SWIGLU would turn a sigmoid that rounds to zero and an infinity into NaN.
    return function == VNPU_FN_SWIGLU && input == 1 ? test.reals(0, 9) : test.any_values(format);
}

}  // namespace

Number apply(uint32_t function, Number a, Number b, Number c, Number alpha, Number beta) {
    const auto sigmoid = [](Number x) { return 1 / (1 + std::exp(-x)); };
    const auto softplus = [](Number x) { return x > 100 ? x : std::log1p(std::exp(x)); };
    const auto clip = [](Number x, Number low, Number high) {
        x = x < low ? low : x;
        return x > high ? high : x;
    };
    const Number nan = std::isnan(a) ? a : b;
    // clang-format off
    switch (function) {
    case VNPU_FN_RELU: return a < 0 ? 0 : a;
    case VNPU_FN_CLAMP: return clip(a, alpha, beta);
    case VNPU_FN_ABS: return std::abs(a);
    case VNPU_FN_NEG: return -a;
    case VNPU_FN_SIGN: return a > 0 ? 1 : (a < 0 ? -1 : a);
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
    case VNPU_FN_GELU: return a / 2 * (1 + std::erf(a / std::sqrt(2.0L)));
    case VNPU_FN_GELU_TANH:
        return a / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (a + 0.044715L * a * a * a)));
    case VNPU_FN_LEAKY_RELU: return a < 0 ? alpha * a : a;
    case VNPU_FN_THRESHOLDED_RELU: return a > alpha ? a : 0;
    case VNPU_FN_HARD_SIGMOID: return clip(alpha * a + beta, 0, 1);
    case VNPU_FN_HARD_SWISH: return a * clip(a / 6 + 0.5L, 0, 1);
    case VNPU_FN_SOFTSIGN: return a / (1 + std::abs(a));
    case VNPU_FN_SHRINK: return a < -alpha ? a + beta : (a > alpha ? a - beta : 0);
    case VNPU_FN_IS_NAN: return std::isnan(a);
    case VNPU_FN_IS_INF: return (a == infinity && alpha != 0) || (a == -infinity && beta != 0);
    case VNPU_FN_NOT: return a == 0;
    case VNPU_FN_LOG: return std::log(a);
    case VNPU_FN_SOFTPLUS: return softplus(a);
    case VNPU_FN_MISH: return a * std::tanh(softplus(a));
    case VNPU_FN_ELU: return a < 0 ? alpha * std::expm1(a) : a;
    case VNPU_FN_SELU: return a <= 0 ? beta * alpha * std::expm1(a) : beta * a;
    case VNPU_FN_CELU: return std::max(a, 0.0L) + std::min(0.0L, alpha * std::expm1(a / alpha));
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
    case VNPU_FN_ADD: return a + b;
    case VNPU_FN_SUB: return a - b;
    case VNPU_FN_MUL: return a * b;
    case VNPU_FN_DIV: return a / b;
    case VNPU_FN_MIN: return a < b ? a : (b <= a ? b : nan);
    case VNPU_FN_MAX: return a > b ? a : (b >= a ? b : nan);
    case VNPU_FN_PRELU: return a < 0 ? a * b : a;
    case VNPU_FN_SWIGLU: return a * sigmoid(a) * b;
    case VNPU_FN_EQUAL: return a == b;
    case VNPU_FN_NOT_EQUAL: return a != b;
    case VNPU_FN_LESS: return a < b;
    case VNPU_FN_LESS_EQUAL: return a <= b;
    case VNPU_FN_GREATER: return a > b;
    case VNPU_FN_GREATER_EQUAL: return a >= b;
    case VNPU_FN_POW: return std::pow(a, b);
    case VNPU_FN_MOD: return std::fmod(a, b) + (std::fmod(a, b) * b < 0 ? b : 0);
    case VNPU_FN_FMOD: return std::fmod(a, b);
    case VNPU_FN_SELECT: return a != 0 ? b : c;
    case VNPU_FN_MUL_ADD: return a * b + c;
    case VNPU_FN_CLIP: return clip(a, b, c);
    case VNPU_FN_DEQUANTIZE: return (a - c) * b;
    case VNPU_FN_ROUNDED_SUM: return std::rint(alpha * a + beta * b + c);
    default: return a;
    }
    // clang-format on
}

Case elementwise_case(uint64_t seed) {
    static const std::vector<uint32_t> functions = all_functions();
    Case test(seed);
    const uint32_t function = functions[seed % functions.size()];
    // The first rounds take every function through each kind of arithmetic.
    constexpr uint32_t rounds[] = {VNPU_FORMAT_F32, VNPU_FORMAT_F64, VNPU_FORMAT_I64,
                                   VNPU_FORMAT_U64};
    const uint64_t round = seed / functions.size();
    const bool is_first = round < std::size(rounds);
    const auto next_format = [&]() -> uint32_t {
        const uint32_t format = is_first ? rounds[round] : test.any_format();
        return is_bitwise(function) && is_float(format)
                   ? test.integer(VNPU_FORMAT_I8, VNPU_FORMAT_BOOL)
                   : format;
    };
    const Index extents =
        is_first ? Index{3, 700}
                 : test.any_extents(VNPU_TENSOR_MAX_RANK, test.chance(90) ? 600 : 9000);

    Tensor in[3];
    const bool omits_zero_point =
        is_one_of(function, {VNPU_FN_QUANTIZE, VNPU_FN_DEQUANTIZE}) && test.chance(30);
    for (uint32_t i = 0; i + omits_zero_point < VNPU_FN_INPUTS(function); ++i) {
        const uint32_t format = next_format();
        in[i] = test.tensor(format, extents, i == 0 ? Layout::scattered : Layout::broadcast,
                            input_values(test, function, i, format));
    }
    const uint32_t arithmetic = arithmetic_of(function, in);
    uint32_t format = is_first ? arithmetic : test.any_format();
    if (function == VNPU_FN_QUANTIZE) {
        format = test.integer(VNPU_FORMAT_I8, VNPU_FORMAT_U16);
    } else if (is_float(arithmetic) && !is_exact(function) && !is_float(format)) {
        format = arithmetic;
    }
    const Tensor out = format == in[0].format && test.chance(30)
                           ? in[0]
                           : test.tensor(format, extents, Layout::scattered);

    const bool is_flag = function == VNPU_FN_IS_INF;
    vnpu_tensor_elementwise fields = {
        .function = function,
        .alpha = static_cast<float>(is_flag ? test.integer(0, 1) : test.real(0.2, 2)),
        .beta = static_cast<float>(is_flag ? test.integer(0, 1) : test.real(0.2, 2)),
        .shape = shape_of(extents),
        .out = out.view(),
        .a = in[0].view(),
        .b = in[1].view(),
        .c = in[2].view()};
    if (function == VNPU_FN_ROUNDED_SUM) {
        fields.alpha = static_cast<float>(test.integer(-40, 40)) / 8;
        fields.beta = static_cast<float>(test.integer(-40, 40)) / 8;
    }
    if (!is_first && arithmetic == VNPU_FORMAT_F32 && test.chance(20)) {
        fields.activation.function = VNPU_FN_RELU;
    }
    expect_results(test, fields, extents, out, in);
    test.describe(VNPU_TENSOR_ELEMENTWISE, fields);
    return test;
}

Case byte_sum_case(uint64_t seed) {
    Case test(seed);
    const Index extents = test.any_extents(4, 9000);
    const auto bytes = [&](Layout layout) {
        return test.tensor(test.pick({VNPU_FORMAT_I8, VNPU_FORMAT_U8}), extents, layout);
    };
    const Tensor a = bytes(Layout::scattered), b = bytes(Layout::broadcast),
                 out = bytes(Layout::scattered);
    const Tensor c = test.tensor(VNPU_FORMAT_F32, extents, Layout::broadcast,
                                 [&] { return static_cast<Number>(test.integer(-99, 99)); });
    const float alpha = static_cast<float>(test.integer(1, 9)) / 8, beta = 0.625f;
    const float low = out.format == VNPU_FORMAT_I8 ? -100 : 20, high = low + 200;
    for_each_index(extents, [&](const Index& index) {
        const Number sum =
            std::rint(alpha * test.get(a, index) + beta * test.get(b, index) + test.get(c, index));
        test.expect(out.at(index), out.format, std::clamp<Number>(sum, low, high));
    });
    test.describe(VNPU_TENSOR_ELEMENTWISE,
                  vnpu_tensor_elementwise{.function = VNPU_FN_ROUNDED_SUM,
                                          .alpha = alpha,
                                          .beta = beta,
                                          .activation = {VNPU_FN_CLAMP, low, high},
                                          .shape = shape_of(extents),
                                          .out = out.view(),
                                          .a = a.view(),
                                          .b = b.view(),
                                          .c = c.view()});
    return test;
}

}  // namespace vnpu::datapath::test
