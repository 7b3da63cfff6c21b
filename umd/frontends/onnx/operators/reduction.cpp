// SPDX-License-Identifier: MIT
// Operators that work along axes.
#include "frontends/onnx/operators.h"

namespace vnpu::onnx {
namespace {

Values reduce_axes(Call& call, Value* axes, const Attributes& attributes) {
    Value* kept = call.add(Op::reduce, {call.input(0), axes}, attributes);
    return {call.get_flag("keepdims", true) ? kept : call.add(Op::squeeze, {kept, axes})};
}

Values reduce_with(Call& call, uint32_t function) {
    Value* axes = call.list("axes", 1);
    if (axes && element_count(axes->shape) == dynamic) {
        unsupported("the number of axes is not known when the model is loaded");
    }
    const bool empty_means_none = call.get_flag("noop_with_empty_axes");
    if (!axes || element_count(axes->shape) == 0) {
        axes = call.integers(Dims::range(0, empty_means_none ? 0 : call.input(0)->rank()));
    }
    return reduce_axes(call, axes, {.function = function});
}

template <uint32_t function>
Values reduce(Call& call) {
    return reduce_with(call, function);
}

template <uint32_t function>
Values arg_reduce(Call& call) {
    return reduce_axes(call, call.integers({call.get_int("axis", 0)}),
                       {.function = function,
                        .flags = call.get_flag("select_last_index") ? VNPU_REDUCE_LAST_INDEX : 0,
                        .type = VNPU_TYPE_I64});
}

template <uint32_t function>
Values scan(Call& call) {
    const uint32_t flags = (call.get_flag("exclusive") ? VNPU_SCAN_EXCLUSIVE : 0) |
                           (call.get_flag("reverse") ? VNPU_SCAN_REVERSE : 0);
    return {
        call.add(Op::scan, {call.input(0), call.input(1)}, {.function = function, .flags = flags})};
}

// Before opset 13, the input counted as a matrix whose rows start at the axis.
template <uint32_t flags>
Values softmax(Call& call) {
    Value* x = call.input(0);
    const bool flattens = call.opset() < 13;
    const int64_t axis = call.get_axis(x->rank(), flattens ? 1 : -1);
    return {call.add(
        Op::softmax, {x},
        {.flags = flags, .axes = Dims::range(axis, flattens ? x->rank() : axis + 1), .alpha = 1})};
}

Values top_k(Call& call) {
    call.get_flag("sorted", true);  // otherwise any order will do
    Value* k = call.has("k") ? call.integer(call.get_int("k")) : call.input(1);
    return call.add_node(Op::top_k, {call.input(0), k},
                         {.flags = call.get_flag("largest", true) ? 0 : VNPU_TOP_K_SMALLEST,
                          .axis = call.get_int("axis", -1)});
}

Value* likelihood_loss(Call& call, Value* log_probabilities) {
    const DataType type = log_probabilities->type;
    Value* target = call.cast(call.input(1), VNPU_TYPE_I64);
    Value* counted = call.expand(call.scalar(VNPU_TYPE_BOOL, 1), call.shape(target));
    if (call.has("ignore_index")) {
        counted = call.apply(VNPU_FN_NOT_EQUAL, target, call.integer(call.get_int("ignore_index")));
        target = call.apply(VNPU_FN_SELECT, counted, target, call.integer(0));
    }
    Value* zero = call.scalar(type, 0);
    Value* weights = call.optional_input(2) ? call.gather(call.widen(call.input(2)), target, 0)
                                            : call.scalar(type, 1);
    weights = call.apply(VNPU_FN_SELECT, counted, weights, zero);
    Value* chosen =
        call.gather(log_probabilities, call.unsqueeze(target, {1}), 1, VNPU_INDEX_ELEMENTS);
    Value* losses = call.apply(VNPU_FN_SELECT, counted,
                               call.apply(VNPU_FN_NEG, call.squeeze(chosen, {1})), zero);
    losses = call.apply(VNPU_FN_MUL, losses, weights);

    const auto total = [&](Value* x) {
        return call.reshape(call.reduce(VNPU_ROW_SUM, x, Dims::range(0, x->rank())), {});
    };
    switch (call.get_choice("reduction", {"mean", "sum", "none"})) {
    case 0:
        return call.apply(VNPU_FN_DIV, total(losses), total(weights));
    case 1:
        return total(losses);
    default:
        return losses;
    }
}

Values negative_log_likelihood_loss(Call& call) {
    return {call.cast(likelihood_loss(call, call.widen(call.input(0))), call.input(0)->type)};
}

Values softmax_cross_entropy_loss(Call& call) {
    const DataType type = call.input(0)->type;
    Value* log_probabilities = call.add(Op::softmax, {call.widen(call.input(0))},
                                        {.flags = VNPU_SOFTMAX_LOG, .axes = {1}, .alpha = 1});
    return {call.cast(likelihood_loss(call, log_probabilities), type),
            call.cast(log_probabilities, type)};
}

constexpr Operator table[] = {
    {"ArgMax", arg_reduce<VNPU_ROW_ARGMAX>},
    {"ArgMin", arg_reduce<VNPU_ROW_ARGMIN>},
    {"CumProd", scan<VNPU_ROW_CUMPROD>},
    {"CumSum", scan<VNPU_ROW_CUMSUM>},
    {"LogSoftmax", softmax<VNPU_SOFTMAX_LOG>},
    {"NegativeLogLikelihoodLoss", negative_log_likelihood_loss},
    {"ReduceL1", reduce<VNPU_ROW_L1>},
    {"ReduceL2", reduce<VNPU_ROW_L2>},
    {"ReduceLogSum", reduce<VNPU_ROW_LOG_SUM>},
    {"ReduceLogSumExp", reduce<VNPU_ROW_LOG_SUM_EXP>},
    {"ReduceMax", reduce<VNPU_ROW_MAX>},
    {"ReduceMean", reduce<VNPU_ROW_MEAN>},
    {"ReduceMin", reduce<VNPU_ROW_MIN>},
    {"ReduceProd", reduce<VNPU_ROW_PROD>},
    {"ReduceSum", reduce<VNPU_ROW_SUM>},
    {"ReduceSumSquare", reduce<VNPU_ROW_SUM_SQUARES>},
    {"Softmax", softmax<0>},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy_loss},
    {"TopK", top_k},
};

}  // namespace

Operators reduction_operators() {
    return table;
}

}  // namespace vnpu::onnx
