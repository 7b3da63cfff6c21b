// SPDX-License-Identifier: MIT
// The operators that work along axes, restated as functions of rows.
#include <bit>

#include <vnpu/ops/reduction.h>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/kernels/programs.h"
#include "ops/vector/elementwise.h"
#include "ops/vector/indexing.h"
#include "ops/vector/rows.h"

namespace vnpu::ops {
namespace {

// The chosen axes of a tensor, which together make up a row.
class RowAxes {
public:
    RowAxes(uint32_t axes, const View& in) : axes_(axes), rank_(in.rank()) {
        if (axes >> rank_ != 0) {
            invalid("axes is {:#b}, but in is {}", axes, in.text());
        }
    }

    Dims reduced(Dims shape) const {
        for (int axis = 0; axis < rank_; ++axis) {
            shape[axis] = contains(axis) ? 1 : shape[axis];
        }
        return shape;
    }

    View moved_last(View view) const {
        for (int axis = 0, moved = 0; axis < rank_; ++axis) {
            if (contains(axis)) {
                view = view.move_axis(axis - moved++, rank_ - 1);
            }
        }
        return view;
    }

    // These take what moved_last() gave.
    std::optional<View> merge(const View& view) const { return view.merge(kept(), rank_); }
    View merge_input(Plan& plan, const View& view) const {
        return merge_or_stage(plan, view, kept(), rank_);
    }

private:
    bool contains(int axis) const { return (axes_ >> axis & 1) != 0; }
    int kept() const { return rank_ - std::popcount(axes_); }

    uint32_t axes_;
    int rank_;
};

void transform_axes(Plan& plan, const RowFunction& function, const RowAxes& axes, View out, View in,
                    View scale, View bias) {
    for (View* view : {&out, &in, &scale, &bias}) {
        *view = axes.moved_last(*view);
    }
    const View in_rows = axes.merge_input(plan, in);
    if (function.code < VNPU_ROW_LAYER_NORM) {
        // A softmax needs its bias first; a normalisation can apply its own in the last step.
        bias = bias && !axes.merge(bias) ? stage(plan, bias) : bias;
    }
    const auto out_rows = axes.merge(out), scale_rows = axes.merge(scale),
               bias_rows = axes.merge(bias);
    if (out_rows && scale_rows && bias_rows) {
        transform_rows(plan, function, *out_rows, in_rows, *scale_rows, *bias_rows);
        return;
    }

    const uint32_t format = float_arithmetic_format(in.format);
    const View result = out_rows && out.format == format ? out : plan.temporary(format, out.shape);
    if (scale_rows && bias_rows) {
        transform_rows(plan, function, *axes.merge(result), in_rows, *scale_rows, *bias_rows);
        copy(plan, out, result);
    } else {
        transform_rows(plan, function, *axes.merge(result), in_rows);
        scale_and_shift(plan, out, result, scale, bias);
    }
}

View read_result(const Plan& plan, const vnpu_tensor* tensor, const Dims& shape,
                 const char* name = "out") {
    const View out = read_output(plan, tensor, name);
    check_shape(out, shape, name);
    return out;
}

void top_k(Plan& plan, const View& values, const View& indices, const View& in, bool smallest) {
    const int last = in.rank() - 1;
    const View keys =
        stage(plan, in, is_float(in.format) ? VNPU_FORMAT_F64 : arithmetic_format(in.format));
    const View order = plan.temporary(VNPU_FORMAT_I64, values.shape);
    TopKArguments arguments{order.address,
                            keys.address,
                            static_cast<uint64_t>(in.shape[last]),
                            static_cast<uint64_t>(values.shape[last]),
                            keys.format,
                            smallest};
    for (; arguments.settled < arguments.k; arguments.settled += TopKArguments::places_per_launch) {
        plan.launch(Kernel::top_k, values.count() / values.shape[last], arguments);
    }
    gather(plan, values, select_elements(in, order, last));
    copy(plan, indices, order);
}

}  // namespace
}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_reduce(vnpu_stream stream, const vnpu_reduce_desc* desc, vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        if (given.function > VNPU_ROW_ARGMIN) {
            invalid("{} is not a reduction", given.function);
        }
        check_flags(given.flags, given.function >= VNPU_ROW_ARGMAX ? VNPU_REDUCE_LAST_INDEX : 0);
        const View in = read_input(plan, given.in, "in");
        const RowAxes axes(given.axes, in);
        const View out = read_result(plan, given.out, axes.reduced(in.shape));
        reduce_rows(plan, {given.function, given.flags != 0 ? VNPU_ROW_LAST_INDEX : 0},
                    *axes.merge(axes.moved_last(out)), axes.merge_input(plan, axes.moved_last(in)));
    });
}

vnpu_status vnpu_op_scan(vnpu_stream stream, const vnpu_scan_desc* desc, vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        check_flags(given.flags, VNPU_SCAN_EXCLUSIVE | VNPU_SCAN_REVERSE);
        if (given.function != VNPU_ROW_CUMSUM && given.function != VNPU_ROW_CUMPROD) {
            invalid("{} is not a scan", given.function);
        }
        const View in = read_input(plan, given.in, "in");
        const View out = read_result(plan, given.out, in.shape);
        const int axis = read_axis(given.axis, in);
        const auto as_rows = [&](const View& view) {
            const bool reverse = (given.flags & VNPU_SCAN_REVERSE) != 0;
            return (reverse ? view.flip(axis) : view).move_axis(axis, view.rank() - 1);
        };
        const uint32_t flags = (given.flags & VNPU_SCAN_EXCLUSIVE) != 0 ? VNPU_ROW_EXCLUSIVE : 0;
        transform_rows(plan, {given.function, flags}, as_rows(out), as_rows(in));
    });
}

vnpu_status vnpu_op_softmax(vnpu_stream stream, const vnpu_softmax_desc* desc, vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        check_flags(given.flags, VNPU_SOFTMAX_LOG | VNPU_SOFTMAX_ZERO_MASKED);
        if (given.flags == (VNPU_SOFTMAX_LOG | VNPU_SOFTMAX_ZERO_MASKED)) {
            invalid("VNPU_SOFTMAX_ZERO_MASKED does not go with VNPU_SOFTMAX_LOG");
        }
        const View in = read_input(plan, given.in, "in");
        const RowFunction function{
            given.flags == VNPU_SOFTMAX_LOG ? VNPU_ROW_LOG_SOFTMAX : VNPU_ROW_SOFTMAX,
            given.flags == VNPU_SOFTMAX_ZERO_MASKED ? VNPU_ROW_ZERO_MASKED : 0,
            given.scale != nullptr ? *given.scale : 1};
        transform_axes(plan, function, {given.axes, in}, read_result(plan, given.out, in.shape), in,
                       {}, read_broadcast(plan, given.bias, in.shape, "bias"));
    });
}

vnpu_status vnpu_op_normalize(vnpu_stream stream, const vnpu_normalize_desc* desc,
                              vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        const uint32_t function = given.function;
        if (function != VNPU_ROW_LAYER_NORM && function != VNPU_ROW_RMS_NORM) {
            invalid("{} is not a normalisation", function);
        }
        const View in = read_input(plan, given.in, "in");
        transform_axes(plan, {function, 0, given.epsilon}, {given.axes, in},
                       read_result(plan, given.out, in.shape), in,
                       read_broadcast(plan, given.scale, in.shape, "scale"),
                       read_broadcast(plan, given.bias, in.shape, "bias"));
    });
}

vnpu_status vnpu_op_top_k(vnpu_stream stream, const vnpu_top_k_desc* desc, vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        check_flags(given.flags, VNPU_TOP_K_SMALLEST);
        const View in = read_input(plan, given.in, "in");
        const View values = read_output(plan, given.values, "values");
        const int axis = read_axis(given.axis, in);
        const int64_t k = values.rank() == in.rank() ? values.shape[axis] : 1;
        check_shape(values, in.shape.with(axis, k), "values");
        check_same_format(values, "values", in, "in");
        const View indices = read_result(plan, given.indices, values.shape, "indices");
        check_index_format(indices, "indices");
        if (k > in.shape[axis]) {
            invalid("k is {}, but axis {} of in has {} elements", k, axis, in.shape[axis]);
        }
        if (values.count() != 0) {
            const int last = in.rank() - 1;
            top_k(plan, values.move_axis(axis, last), indices.move_axis(axis, last),
                  in.move_axis(axis, last), given.flags != 0);
        }
    });
}
