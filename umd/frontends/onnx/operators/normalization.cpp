// SPDX-License-Identifier: MIT
#include "operators.h"

namespace vnpu::onnx {
namespace {

float epsilon(const Call& call) {
    return call.get_float("epsilon", 1e-5F);
}

// "stash_type" is the least precision of the statistics, which are never narrower than F32.
Value* stashed(Call& call, Value* x) {
    const DataType least = call.get_type("stash_type", VNPU_TYPE_F32);
    if (!is_float(least)) {
        unsupported("stash_type {} is not supported", vnpu_data_type_name(least));
    }
    return least == VNPU_TYPE_F64 ? call.cast(x, least) : x;
}

Value* normalize(Call& call, uint32_t function, Values operands, int64_t first_axis,
                 DataType type) {
    const Dims axes = Dims::range(first_axis, operands[0]->rank());
    return call.add(op::Normalize{function, axes, type, epsilon(call)}, std::move(operands));
}

Value* variance(Call& call, Value* centred, const Dims& axes) {
    return call.reduce(VNPU_ROW_MEAN, call.apply(VNPU_FN_MUL, centred, centred), axes);
}

// One multiply-add, whose factors are worked out when the model is compiled.
Values batch_normalization(Call& call) {
    if (!call.get_flag("spatial", true)) {
        unsupported("statistics for each position are not supported");
    }
    if (call.opset() < 7 && !call.get_flag("is_test", true)) {
        unsupported("training before opset 7 is not supported");
    }
    const float momentum = call.get_float("momentum", 0.9F);
    Value* x = call.input(0);
    const auto parameter = [&](size_t index) {
        return call.cast(call.input(index), x->type == VNPU_TYPE_F64 ? x->type : VNPU_TYPE_F32);
    };
    Values outputs(1);
    Values statistics{parameter(3), parameter(4)};
    if (call.get_flag("training_mode")) {
        const Dims axes = Dims{0}.append(Dims::range(2, x->rank()));
        Value* wide = call.widen(x);
        Value* mean = call.reduce(VNPU_ROW_MEAN, wide, axes);
        for (Value* current : {mean, variance(call, call.apply(VNPU_FN_SUB, wide, mean), axes)}) {
            Value*& statistic = statistics[outputs.size() - 1];
            Value* past = call.affine(statistic, momentum, 0);
            statistic = call.reshape(current, {-1});
            outputs.push_back(
                call.cast(call.apply(VNPU_FN_ADD, past, call.affine(statistic, 1 - momentum, 0)),
                          call.input(3)->type));
        }
    }
    Value* deviation = call.apply(VNPU_FN_SQRT, call.affine(statistics[1], 1, epsilon(call)));
    Value* scale = call.apply(VNPU_FN_DIV, parameter(1), deviation);
    Value* shift =
        call.apply(VNPU_FN_SUB, parameter(2), call.apply(VNPU_FN_MUL, statistics[0], scale));
    const int64_t axis = x->rank() > 1 ? 1 : 0;
    outputs[0] = call.apply(VNPU_FN_MUL_ADD, x, call.along_axis(scale, axis, x->rank()),
                            call.along_axis(shift, axis, x->rank()));
    return outputs;
}

Values layer_normalization(Call& call) {
    Value* x = call.input(0);
    const int64_t axis = call.get_axis(x->rank(), -1);
    Value* y = normalize(call, VNPU_ROW_LAYER_NORM,
                         {stashed(call, x), call.input(1), call.optional_input(2)}, axis, x->type);
    if (call.output_count() == 1) {
        return {y};
    }
    const Dims axes = Dims::range(axis, x->rank());
    Value* wide = call.widen(stashed(call, x));
    Value* mean = call.reduce(VNPU_ROW_MEAN, wide, axes);
    Value* spread = variance(call, call.apply(VNPU_FN_SUB, wide, mean), axes);
    const DataType type = call.get_type("stash_type", VNPU_TYPE_F32);
    return {y, call.cast(mean, type),
            call.cast(call.apply(VNPU_FN_RSQRT, call.affine(spread, 1, epsilon(call))), type)};
}

Values rms_normalization(Call& call) {
    Value* x = call.input(0);
    return {normalize(call, VNPU_ROW_RMS_NORM, {stashed(call, x), call.input(1)},
                      call.get_axis(x->rank(), -1), call.input(1)->type)};
}

Values instance_normalization(Call& call) {
    Value* x = call.input(0);
    check_rank(x, 3);
    return {normalize(call, VNPU_ROW_LAYER_NORM,
                      {x, call.along_axis(call.input(1), 1, x->rank()),
                       call.along_axis(call.input(2), 1, x->rank())},
                      2, x->type)};
}

// An operator of one input, whose intermediate values are no narrower than F32.
template <Value* (*compute)(Call&, Value*)>
Values widened(Call& call) {
    return {call.cast(compute(call, call.widen(call.input(0))), call.input(0)->type)};
}

// The scale and bias go by group before opset 21 and by channel from then on; one reshape serves.
Values group_normalization(Call& call) {
    Value* x = call.input(0);
    check_rank(x, 2);
    const int64_t groups = call.get_int("num_groups");
    if (groups < 1) {
        invalid("num_groups is {}, but must be positive", groups);
    }
    Value* group_size = call.apply(VNPU_FN_DIV, call.extent(x, 1), call.integer(groups));
    Value* grouped = call.reshape_to(x, call.concat({call.extent(x, 0), call.integers({groups}),
                                                     group_size, call.extents(x, 2, x->rank())}));
    const Dims by_group = Dims{groups, -1}.append(Dims::filled(x->rank() - 2, 1));
    Value* y = normalize(call, VNPU_ROW_LAYER_NORM,
                         {stashed(call, grouped), call.reshape(call.input(1), by_group),
                          call.reshape(call.input(2), by_group)},
                         2, x->type);
    return {call.reshape_to(y, call.shape(x))};
}

Value* lp_normalization(Call& call, Value* x) {
    const int64_t p = call.get_int("p", 2);
    if (p != 1 && p != 2) {
        invalid("p is {}, but must be 1 or 2", p);
    }
    Value* norm = call.reduce(p == 1 ? VNPU_ROW_L1 : VNPU_ROW_L2, x, {call.get_int("axis", -1)});
    Value* is_zero = call.apply(VNPU_FN_NOT, norm);
    return call.apply(VNPU_FN_SELECT, is_zero, norm, call.apply(VNPU_FN_DIV, x, norm));
}

Value* mean_variance_normalization(Call& call, Value* x) {
    const Dims given = call.has("axes") ? Dims(call.get_ints("axes")) : Dims{0, 2, 3};
    const Dims axes = given.empty() ? Dims::range(0, x->rank()) : given;
    Value* centred = call.apply(VNPU_FN_SUB, x, call.reduce(VNPU_ROW_MEAN, x, axes));
    Value* deviation = call.apply(VNPU_FN_SQRT, variance(call, centred, axes));
    return call.apply(VNPU_FN_DIV, centred,
                      call.affine(deviation, 1, call.get_float("epsilon", 1e-9F)));
}

// The sum over neighbouring channels is a pooling, with the pixels in the place of the channels.
Value* local_response_normalization(Call& call, Value* x) {
    const int64_t size = call.get_int("size");
    if (size < 1 || size > INT32_MAX) {
        invalid("the size {} is out of range", size);
    }
    const auto taps = static_cast<int32_t>(size);
    Value* squares = call.swap_axes(call.reshape(call.apply(VNPU_FN_MUL, x, x), {0, 0, -1}), 1, 2);
    Value* sums =
        call.add(op::Pool{.function = VNPU_POOLING_SUM,
                          .taps = {taps},
                          .window = {.pads_before = {(taps - 1) / 2}, .pads_after = {taps / 2}}},
                 {squares});
    Value* base = call.affine(call.reshape_to(call.swap_axes(sums, 1, 2), call.shape(x)),
                              call.get_float("alpha", 1e-4F) / static_cast<float>(size),
                              call.get_float("bias", 1));
    return call.apply(
        VNPU_FN_DIV, x,
        call.apply(VNPU_FN_POW, base, call.scalar(VNPU_TYPE_F32, call.get_float("beta", 0.75F))));
}

constexpr Operator normalization_table[] = {
    {"BatchNormalization", batch_normalization, "Not with `spatial` = 0"},
    {"GroupNormalization", group_normalization},
    {"InstanceNormalization", instance_normalization},
    {"LRN", widened<local_response_normalization>},
    {"LayerNormalization", layer_normalization},
    {"LpNormalization", widened<lp_normalization>},
    {"MeanVarianceNormalization", widened<mean_variance_normalization>},
    {"RMSNormalization", rms_normalization},
};

}  // namespace

Operators normalization_operators() {
    return normalization_table;
}

}  // namespace vnpu::onnx
