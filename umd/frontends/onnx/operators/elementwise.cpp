// SPDX-License-Identifier: MIT
// Operators that treat each element on its own.
#include <cfloat>
#include <random>

#include "operators.h"

namespace vnpu::onnx {
namespace {

Values with_parameters(Call& call, uint32_t function, float alpha, float beta = 0) {
    return {call.add(op::Elementwise{.function = function, .alpha = alpha, .beta = beta},
                     {call.input(0)})};
}

template <uint32_t function>
Values unary(Call& call) {
    return {call.apply(function, call.input(0))};
}

Value* apply_binary(Call& call, uint32_t function) {
    // Without an axis, the broadcasting of those opsets is a case of today's.
    if (call.opset() < 7) {
        call.ignore({"broadcast"});
    }
    if (function != VNPU_FN_POW) {
        check_same_type(call.input(0), call.input(1));
    }
    return call.apply(function, call.input(0), call.input(1));
}

template <uint32_t function>
Values binary(Call& call) {
    return {apply_binary(call, function)};
}

Value* combine_all(Call& call, uint32_t function, Value* first) {
    Value* result = first;
    for (Value* next : call.inputs(1)) {
        check_same_type(call.input(0), next);
        result = call.apply(function, result, next);
    }
    return result;
}

template <uint32_t function>
Values variadic(Call& call) {
    return {combine_all(call, function, call.input(0))};
}

Values sum(Call& call) {
    Value* x = call.input(0);
    Value* first = call.input_count() > 2 ? call.widen(x) : x;
    return {call.cast(combine_all(call, VNPU_FN_ADD, first), x->type)};
}

Values mean(Call& call) {
    Value* total = combine_all(call, VNPU_FN_ADD, call.widen(call.input(0)));
    Value* count = call.scalar(total->type, static_cast<double>(call.input_count()));
    return {call.cast(call.apply(VNPU_FN_DIV, total, count), call.input(0)->type)};
}

// An omitted bound of Clip is finite.
double largest_finite(DataType type) {
    switch (type) {
    case VNPU_TYPE_F16:
        return 0x1.ffcp15;
    case VNPU_TYPE_BF16:
        return 0x1.fep127;
    case VNPU_TYPE_F32:
        return FLT_MAX;
    default:
        return DBL_MAX;
    }
}

Values clip(Call& call) {
    Value* x = call.input(0);
    if (call.opset() < 11) {
        return with_parameters(call, VNPU_FN_CLAMP, call.get_float("min", -FLT_MAX),
                               call.get_float("max", FLT_MAX));
    }
    Value* low = call.optional_input(1);
    Value* high = call.optional_input(2);
    for (Value** bound : {&low, &high}) {
        check_same_type(x, *bound);
        *bound = *bound ? call.reshape(*bound, {}) : nullptr;
    }
    if (is_float(x->type)) {
        const DataType type = is_half(x->type) ? VNPU_TYPE_F32 : x->type;
        low = low ? low : call.scalar(type, -largest_finite(x->type));
        high = high ? high : call.scalar(type, largest_finite(x->type));
    }
    if (is_narrow_float(x->type) && low->is_known() && high->is_known()) {
        return with_parameters(call, VNPU_FN_CLAMP, *low->number<float>(), *high->number<float>());
    }
    if (low && high) {
        return {call.apply(VNPU_FN_CLIP, x, low, high)};
    }
    if (low || high) {
        return {call.apply(low ? VNPU_FN_MAX : VNPU_FN_MIN, x, low ? low : high)};
    }
    return {x};
}

// The numbers that ONNX's reference draws: NumPy's legacy generator, seeded anew for every run.
Value* seeded_uniforms(Call& call, const Dims& shape) {
    constexpr int64_t max_count = int64_t{1} << 20;
    const int64_t count = element_count(shape);
    if (!call.has("seed") || count == dynamic || count > max_count) {
        unsupported("training needs a seed, and a fixed shape of at most {} elements", max_count);
    }
    std::mt19937 generator(static_cast<uint32_t>(call.get_int("seed")));
    std::vector<double> numbers;
    for (int64_t index = 0; index < count; ++index) {
        const uint64_t high = generator() >> 5;
        numbers.push_back(static_cast<double>(high << 26 | generator() >> 6) * 0x1p-53);
    }
    return call.constant(VNPU_TYPE_F64, shape, numbers.data());
}

Values dropout(Call& call) {
    const auto is_zero = [](const Value* value) { return value && value->number<double>() == 0.0; };
    Value* x = call.input(0);
    Value* ratio = call.optional_input(1);
    Value* training = call.optional_input(2);
    if (call.opset() < 7 && !call.get_flag("is_test", true)) {
        unsupported("training before opset 7 is not supported");
    }
    if (!training || is_zero(training) || is_zero(ratio)) {
        call.ignore({"ratio", "seed"});
        return {x, call.expand(call.scalar(call.opset() < 10 ? x->type : VNPU_TYPE_BOOL, 1),
                               call.shape(x))};
    }
    ratio =
        ratio ? call.cast(call.reshape(ratio, {}), VNPU_TYPE_F64) : call.scalar(VNPU_TYPE_F64, 0.5);
    ratio = call.apply(VNPU_FN_SELECT, call.reshape(training, {}), ratio,
                       call.scalar(VNPU_TYPE_F64, 0));
    Value* mask = call.apply(VNPU_FN_GREATER_EQUAL, seeded_uniforms(call, x->shape), ratio);
    Value* kept = call.apply(VNPU_FN_MUL, x, call.cast(mask, x->type));
    return {call.apply(VNPU_FN_DIV, kept, call.cast(call.affine(ratio, -1, 1), x->type)), mask};
}

Values is_inf(Call& call) {
    return {call.add(
        op::Elementwise{.function = VNPU_FN_IS_INF,
                        .alpha = static_cast<float>(call.get_flag("detect_positive", true)),
                        .beta = static_cast<float>(call.get_flag("detect_negative", true))},
        {call.input(0)})};
}

Values where(Call& call) {
    check_same_type(call.input(1), call.input(2));
    return {call.apply(VNPU_FN_SELECT, call.input(0), call.input(1), call.input(2))};
}

Values bit_shift(Call& call) {
    const bool left = call.get_choice("direction", {"LEFT", "RIGHT"}) == 0;
    return {apply_binary(call, left ? VNPU_FN_SHIFT_LEFT : VNPU_FN_SHIFT_RIGHT)};
}

Values prelu(Call& call) {
    Value* x = call.input(0);
    Value* slope = call.input(1);
    // Before opset 7, a list of slopes went by channel.
    if (call.opset() < 7 && slope->rank() == 1 && x->rank() > 2) {
        slope = call.along_axis(slope, 1, x->rank());
    }
    return {call.apply(VNPU_FN_PRELU, x, slope)};
}

Values gelu(Call& call) {
    const bool exact = call.get_choice("approximate", {"none", "tanh"}) == 0;
    return {call.apply(exact ? VNPU_FN_GELU : VNPU_FN_GELU_TANH, call.input(0))};
}

Values cast_to(Call& call, DataType type) {
    call.ignore({"round_mode"});  // it concerns float8e8m0
    const bool saturates = traits_of(type).flags & VNPU_ELEMENT_FINITE;
    const bool is_8_bit_float = is_float(type) && vnpu_data_type_size(type) == 1;
    if (call.get_flag("saturate", true) != saturates && is_8_bit_float) {
        unsupported("a cast to {} needs saturate = {:d}", vnpu_data_type_name(type), saturates);
    }
    return {call.cast(call.input(0), type)};
}

Values cast(Call& call) {
    return cast_to(call, call.get_type("to"));
}

Values cast_like(Call& call) {
    return cast_to(call, call.input(1)->type);
}

Values bit_cast(Call& call) {
    return {call.add(op::BitCast{call.get_type("to")}, {call.input(0)})};
}

Values celu(Call& call) {
    return with_parameters(call, VNPU_FN_CELU, call.get_float("alpha", 1));
}

Values elu(Call& call) {
    return with_parameters(call, VNPU_FN_ELU, call.get_float("alpha", 1));
}

Values hard_sigmoid(Call& call) {
    return with_parameters(call, VNPU_FN_HARD_SIGMOID, call.get_float("alpha", 0.2F),
                           call.get_float("beta", 0.5F));
}

Values leaky_relu(Call& call) {
    return with_parameters(call, VNPU_FN_LEAKY_RELU, call.get_float("alpha", 0.01F));
}

Values mod(Call& call) {
    return {apply_binary(call, call.get_flag("fmod") ? VNPU_FN_FMOD : VNPU_FN_MOD)};
}

Values selu(Call& call) {
    return with_parameters(call, VNPU_FN_SELU, call.get_float("alpha", 1.67326319F),
                           call.get_float("gamma", 1.05070102F));
}

Values shrink(Call& call) {
    return with_parameters(call, VNPU_FN_SHRINK, call.get_float("lambd", 0.5F),
                           call.get_float("bias", 0));
}

Values swish(Call& call) {
    return with_parameters(call, VNPU_FN_SWISH, call.get_float("alpha", 1));
}

Values thresholded_relu(Call& call) {
    return with_parameters(call, VNPU_FN_THRESHOLDED_RELU, call.get_float("alpha", 1));
}

constexpr Operator elementwise_table[] = {
    {"Abs", unary<VNPU_FN_ABS>},
    {"Acos", unary<VNPU_FN_ACOS>},
    {"Acosh", unary<VNPU_FN_ACOSH>},
    {"Add", binary<VNPU_FN_ADD>},
    {"And", binary<VNPU_FN_BIT_AND>},
    {"Asin", unary<VNPU_FN_ASIN>},
    {"Asinh", unary<VNPU_FN_ASINH>},
    {"Atan", unary<VNPU_FN_ATAN>},
    {"Atanh", unary<VNPU_FN_ATANH>},
    {"BitCast", bit_cast, "Not to `bool`"},
    {"BitShift", bit_shift},
    {"BitwiseAnd", binary<VNPU_FN_BIT_AND>},
    {"BitwiseNot", unary<VNPU_FN_BIT_NOT>},
    {"BitwiseOr", binary<VNPU_FN_BIT_OR>},
    {"BitwiseXor", binary<VNPU_FN_BIT_XOR>},
    {"Cast", cast, "To `float8e4m3fn` only with `saturate`"},
    {"CastLike", cast_like, "As Cast"},
    {"Ceil", unary<VNPU_FN_CEIL>},
    {"Celu", celu},
    {"Clip", clip},
    {"Cos", unary<VNPU_FN_COS>},
    {"Cosh", unary<VNPU_FN_COSH>},
    {"Div", binary<VNPU_FN_DIV>},
    {"Dropout", dropout, "Training needs a `seed` and a fixed shape"},
    {"Elu", elu},
    {"Equal", binary<VNPU_FN_EQUAL>},
    {"Erf", unary<VNPU_FN_ERF>},
    {"Exp", unary<VNPU_FN_EXP>},
    {"Floor", unary<VNPU_FN_FLOOR>},
    {"Gelu", gelu},
    {"Greater", binary<VNPU_FN_GREATER>},
    {"GreaterOrEqual", binary<VNPU_FN_GREATER_EQUAL>},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", unary<VNPU_FN_HARD_SWISH>},
    {"IsInf", is_inf},
    {"IsNaN", unary<VNPU_FN_IS_NAN>},
    {"LeakyRelu", leaky_relu},
    {"Less", binary<VNPU_FN_LESS>},
    {"LessOrEqual", binary<VNPU_FN_LESS_EQUAL>},
    {"Log", unary<VNPU_FN_LOG>},
    {"Max", variadic<VNPU_FN_MAX>},
    {"Mean", mean},
    {"Min", variadic<VNPU_FN_MIN>},
    {"Mish", unary<VNPU_FN_MISH>},
    {"Mod", mod},
    {"Mul", binary<VNPU_FN_MUL>},
    {"Neg", unary<VNPU_FN_NEG>},
    {"Not", unary<VNPU_FN_NOT>},
    {"Or", binary<VNPU_FN_BIT_OR>},
    {"PRelu", prelu},
    {"Pow", binary<VNPU_FN_POW>},
    {"Reciprocal", unary<VNPU_FN_RECIPROCAL>},
    {"Relu", unary<VNPU_FN_RELU>},
    {"Round", unary<VNPU_FN_ROUND>},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Sigmoid", unary<VNPU_FN_SIGMOID>},
    {"Sign", unary<VNPU_FN_SIGN>},
    {"Sin", unary<VNPU_FN_SIN>},
    {"Sinh", unary<VNPU_FN_SINH>},
    {"Softplus", unary<VNPU_FN_SOFTPLUS>},
    {"Softsign", unary<VNPU_FN_SOFTSIGN>},
    {"Sqrt", unary<VNPU_FN_SQRT>},
    {"Sub", binary<VNPU_FN_SUB>},
    {"Sum", sum},
    {"Swish", swish},
    {"Tan", unary<VNPU_FN_TAN>},
    {"Tanh", unary<VNPU_FN_TANH>},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", where},
    {"Xor", binary<VNPU_FN_BIT_XOR>},
};

}  // namespace

Operators elementwise_operators() {
    return elementwise_table;
}

}  // namespace vnpu::onnx
