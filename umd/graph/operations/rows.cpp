// SPDX-License-Identifier: MIT
// Operations that work along axes.
#include "graph/operations/arithmetic.h"
#include "graph/operations/definition.h"

namespace vnpu::graph {
namespace {

struct Reduce : Definition<op::Reduce> {
    using Definition::Definition;
    static constexpr Traits traits{.evaluation = Evaluation::from_values};

    void infer(const Operands& in, std::span<Facts> out) const override {
        check_choice("reduction", function, VNPU_ROW_SUM, VNPU_ROW_ARGMIN);
        const bool gives_index = function >= VNPU_ROW_ARGMAX;
        if (last_index && !gives_index) {
            invalid("last_index needs a function that gives an index");
        }
        check_integer(in[1], "axes");
        out[0] = {type_or(type, gives_index ? VNPU_TYPE_I64 : in[0].type), in[0].shape};
        if (!in[1].is_known()) {
            out[0].shape = all_dynamic(in[0].rank());
            return;
        }
        for (const int64_t axis : in.integers(1)) {
            out[0].shape[normalize_axis(axis, in[0].rank())] = 1;
        }
    }

    bool evaluate(const Operands& in, Literal& out) const override {
        return evaluate_reduction(function, *in[0].literal, out);
    }

    void lower(Lowering& to) const override {
        uint32_t axes = 0;
        for (const int64_t axis : to.facts.integers(1)) {
            axes |= 1U << to.axis(axis);
        }
        to.launch(vnpu_op_reduce, {.function = function,
                                   .out = Argument(to.result_like(to.in(0))),
                                   .in = to.operand(0),
                                   .axes = axes,
                                   .flags = flag_if(last_index, VNPU_REDUCE_LAST_INDEX)});
    }
};

struct Scan : Definition<op::Scan> {
    using Definition::Definition;

    void infer(const Operands& in, std::span<Facts> out) const override {
        check_choice("scan", function, VNPU_ROW_CUMSUM, VNPU_ROW_CUMPROD);
        check_integer(in[1], "axis");
        check_single(in[1], "axis");
        if (in[1].is_known()) {
            normalize_axis(in.integers(1)[0], in[0].rank());
        }
        out[0] = {in[0].type, in[0].shape};
    }

    void lower(Lowering& to) const override {
        to.launch(vnpu_op_scan, {.function = function,
                                 .out = Argument(to.result_like(to.in(0))),
                                 .in = to.operand(0),
                                 .axis = to.axis(to.facts.integers(1)[0]),
                                 .flags = flag_if(exclusive, VNPU_SCAN_EXCLUSIVE) |
                                          flag_if(reverse, VNPU_SCAN_REVERSE)});
    }
};

struct Softmax : Definition<op::Softmax> {
    using Definition::Definition;

    void infer(const Operands& in, std::span<Facts> out) const override {
        if (log && zero_masked) {
            invalid("zero_masked does not go with log");
        }
        axis_mask(axes, in[0].rank());
        out[0] = {type_or(type, in[0].type), in[0].shape};
    }

    void lower(Lowering& to) const override {
        to.launch(vnpu_op_softmax, {.flags = flag_if(log, VNPU_SOFTMAX_LOG) |
                                             flag_if(zero_masked, VNPU_SOFTMAX_ZERO_MASKED),
                                    .out = Argument(to.result_like(to.in(0))),
                                    .in = to.operand(0),
                                    .scale = &scale,
                                    .axes = axis_mask(axes, to.rank())});
    }
};

struct Normalize : Definition<op::Normalize> {
    using Definition::Definition;

    void infer(const Operands& in, std::span<Facts> out) const override {
        check_choice("normalisation", function, VNPU_ROW_LAYER_NORM, VNPU_ROW_RMS_NORM);
        axis_mask(axes, in[0].rank());
        for (size_t index = 1; index < in.size(); ++index) {
            if (in.has(index)) {
                check_broadcasts_to(in[index].shape, in[0].shape, "scale or bias");
            }
        }
        out[0] = {type_or(type, in[0].type), in[0].shape};
    }

    void lower(Lowering& to) const override {
        to.launch(vnpu_op_normalize, {.function = function,
                                      .out = Argument(to.result_like(to.in(0))),
                                      .in = to.operand(0),
                                      .scale = to.operand(1),
                                      .bias = to.operand(2),
                                      .axes = axis_mask(axes, to.rank()),
                                      .epsilon = epsilon});
    }
};

struct TopK : Definition<op::TopK> {
    using Definition::Definition;

    void infer(const Operands& in, std::span<Facts> out) const override {
        Dims shape = in[0].shape;
        int64_t& extent = shape[normalize_axis(axis, shape.size())];
        const int64_t k = count_operand(in[1], "k");
        if (extent != dynamic && k > extent) {
            invalid("k is {}, but there are only {} elements", k, extent);
        }
        extent = k;
        out[0] = {in[0].type, shape};
        out[1] = {VNPU_TYPE_I64, shape};
    }

    void lower(Lowering& to) const override {
        to.launch(vnpu_op_top_k, {.flags = flag_if(smallest, VNPU_TOP_K_SMALLEST),
                                  .values = Argument(to.dense_result(0)),
                                  .indices = Argument(to.dense_result(1)),
                                  .in = to.operand(0),
                                  .axis = to.axis(axis)});
    }
};

}  // namespace

OperationKinds row_operations() {
    return kinds_of<Reduce, Scan, Softmax, Normalize, TopK>();
}

}  // namespace vnpu::graph
