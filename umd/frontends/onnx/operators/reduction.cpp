// SPDX-License-Identifier: MIT
// Operators that work along axes.
#include "operators.h"

namespace vnpu::onnx {
namespace {

Values reduce_axes(Call& call, Value* axes, const op::Reduce& attributes) {
    Value* kept = call.add(attributes, {call.input(0), axes});
    return {call.get_flag("keepdims", true) ? kept : call.add(op::Squeeze{}, {kept, axes})};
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
                       {.function = function, .last_index = call.get_flag("select_last_index")});
}

template <uint32_t function>
Values scan(Call& call) {
    return {call.add(op::Scan{function, call.get_flag("exclusive"), call.get_flag("reverse")},
                     {call.input(0), call.input(1)})};
}

// Before opset 13, the input counted as a matrix whose rows start at the axis.
template <bool log>
Values softmax(Call& call) {
    Value* x = call.input(0);
    const bool flattens = call.opset() < 13;
    const int64_t axis = call.get_axis(x->rank(), flattens ? 1 : -1);
    return {call.add(
        op::Softmax{.axes = Dims::range(axis, flattens ? x->rank() : axis + 1), .log = log}, {x})};
}

Values top_k(Call& call) {
    call.get_flag("sorted", true);  // otherwise any order will do
    Value* k = call.has("k") ? call.integer(call.get_int("k")) : call.input(1);
    return call.add_node(
        op::TopK{.axis = call.get_int("axis", -1), .smallest = !call.get_flag("largest", true)},
        {call.input(0), k});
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
    Value* log_probabilities =
        call.add(op::Softmax{.axes = {1}, .log = true}, {call.widen(call.input(0))});
    return {call.cast(likelihood_loss(call, log_probabilities), type),
            call.cast(log_probabilities, type)};
}

constexpr Operator reduction_table[] = {
    {"ArgMax", arg_reduce<VNPU_ROW_ARGMAX>},
    {"ArgMin", arg_reduce<VNPU_ROW_ARGMIN>},
    {"CumProd", scan<VNPU_ROW_CUMPROD>},
    {"CumSum", scan<VNPU_ROW_CUMSUM>},
    {"LogSoftmax", softmax<true>},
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
    {"Softmax", softmax<false>},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy_loss},
    {"TopK", top_k},
};

}  // namespace

Operators reduction_operators() {
    return reduction_table;
}

}  // namespace vnpu::onnx
