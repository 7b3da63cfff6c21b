// SPDX-License-Identifier: MIT
// Operations that treat each element on its own.
#include "graph/operations/arithmetic.h"
#include "graph/operations/definition.h"

namespace vnpu::graph {
namespace {

struct Cast : Definition<op::Cast> {
    using Definition::Definition;
    static constexpr Traits traits{.evaluation = Evaluation::from_values, .only_moves = true};

    void infer(const Operands& in, std::span<Facts> out) const override {
        out[0] = {type_or(type, in[0].type), in[0].shape};
    }

    bool evaluate(const Operands& in, Literal& out) const override {
        return evaluate_function(VNPU_FN_IDENTITY, in, out);
    }

    void lower(Lowering& to) const override { to.emitter.copy(to.result_like(to.in(0)), to.in(0)); }
};

struct Elementwise : Definition<op::Elementwise> {
    using Definition::Definition;
    static constexpr Traits traits{.evaluation = Evaluation::from_values};

    DataType natural_type(const Operands& in) const {
        if (VNPU_FN_IS_BETWEEN(function, EQUAL, GREATER_EQUAL) ||
            VNPU_FN_IS_BETWEEN(function, IS_NAN, NOT)) {
            return VNPU_TYPE_BOOL;
        }
        return in[function == VNPU_FN_SELECT ? 1 : 0].type;
    }

    void infer(const Operands& in, std::span<Facts> out) const override {
        if (!VNPU_FN_IS_DEFINED(function)) {
            throw UnknownName(fmt::format("the function {} is unknown", function));
        }
        check_activation(activation);
        const size_t count = VNPU_FN_INPUTS(function);
        const bool may_omit_last = function == VNPU_FN_QUANTIZE || function == VNPU_FN_DEQUANTIZE;
        Dims shape = in[0].shape;
        for (size_t index = 1; index < std::max(count, in.size()); ++index) {
            if (in.has(index) != (index < count) && !(may_omit_last && index == 2)) {
                invalid("function {} takes {} operands", function, count);
            }
            if (in.has(index)) {
                shape = broadcast(shape, in[index].shape);
            }
        }
        out[0] = {type_or(type, natural_type(in)), shape};
    }

    void check_support(const Operands& in, const Facts& result,
                       uint32_t /*generation*/) const override {
        bool has_float = false, has_double = false;
        for (size_t index = function == VNPU_FN_SELECT ? 1 : 0; in.has(index); ++index) {
            has_float |= is_float(in[index].type);
            has_double |= in[index].type == VNPU_TYPE_F64;
        }
        if (has_float &&
            (function == VNPU_FN_BIT_NOT || VNPU_FN_IS_BETWEEN(function, BIT_AND, SHIFT_RIGHT))) {
            unsupported("a bitwise function of floating-point values is not supported");
        }
        if (activation.function != VNPU_FN_IDENTITY && (!has_float || has_double)) {
            unsupported("an activation needs a floating-point operand, and none of float64");
        }
        if (function == VNPU_FN_QUANTIZE &&
            (!is_integer(result.type) || vnpu_data_type_size(result.type) > 2)) {
            unsupported("quantising to {} is not supported", vnpu_data_type_name(result.type));
        }
    }

    bool evaluate(const Operands& in, Literal& out) const override {
        return activation.function == VNPU_FN_IDENTITY && evaluate_function(function, in, out);
    }

    bool may_meet_bad_data(const Operands& in) const override {
        if (!VNPU_FN_DIVIDES(function) || is_float(in[0].type) || is_float(in[1].type)) {
            return false;
        }
        // A negative power divides by its base.
        const auto is_good = [&](int64_t b) { return function == VNPU_FN_POW ? b >= 0 : b != 0; };
        return !in[1].is_known() || !std::ranges::all_of(in.integers(1), is_good);
    }

    void lower(Lowering& to) const override {
        to.launch(vnpu_op_elementwise, {.function = function,
                                        .out = Argument(to.result_like(to.largest_operand())),
                                        .a = to.operand(0),
                                        .b = to.operand(1),
                                        .c = to.operand(2),
                                        .alpha = alpha,
                                        .beta = beta,
                                        .activation = activation});
    }
};

struct DynamicQuantize : Definition<op::DynamicQuantize> {
    using Definition::Definition;
    static constexpr Traits traits{.lowers_empty = true};  // there is a scale even then

    void infer(const Operands& in, std::span<Facts> out) const override {
        out[0] = {VNPU_TYPE_U8, in[0].shape};
        out[1] = {VNPU_TYPE_F32};
        out[2] = {VNPU_TYPE_U8};
    }

    void check_support(const Operands& in, const Facts& /*result*/,
                       uint32_t /*generation*/) const override {
        check_narrow_floats("dynamic quantisation", {in[0].type});
    }

    void lower(Lowering& to) const override {
        to.launch(vnpu_op_dynamic_quantize, {.out = Argument(to.result_like(to.in(0))),
                                             .scale = Argument(to.dense_result(1)),
                                             .zero_point = Argument(to.dense_result(2)),
                                             .in = to.operand(0)});
    }
};

}  // namespace

OperationKinds elementwise_operations() {
    return kinds_of<Cast, Elementwise, DynamicQuantize>();
}

}  // namespace vnpu::graph
