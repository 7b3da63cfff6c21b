// SPDX-License-Identifier: MIT
#include "graph/ir/operation.h"

namespace vnpu::graph {
namespace {

bool has_literals(Evaluation evaluation, const Operands& in) {
    if (evaluation == Evaluation::never || evaluation == Evaluation::from_shapes) {
        return evaluation == Evaluation::from_shapes;
    }
    for (size_t index = 0; index < in.size(); ++index) {
        const bool is_moved = evaluation == Evaluation::moving_all ||
                              (evaluation == Evaluation::moving_first && index == 0);
        if (in.has(index) && !(is_moved ? in[index].literal != nullptr : in[index].is_known())) {
            return false;
        }
    }
    return true;
}

}  // namespace

Arity::Arity(std::string_view operands) {
    if (const size_t arrow = operands.find("->"); arrow != std::string_view::npos) {
        results += std::count(operands.begin() + arrow, operands.end(), ',');
        operands = operands.substr(0, arrow);
    }
    for (const char mark : operands) {
        optional |= mark == '?' ? 1U << fixed : 0;
        planned |= mark == '*' ? 1U << fixed : 0;
        is_open |= mark == '.';
        fixed += mark == ',';
    }
    fixed += !is_open;
}

void Operation::lower(Lowering& /*lowering*/) const {
    fail(VNPU_ERROR_INTERNAL, "{} has no lowering", operation_name());
}

bool Operation::can_plan(const Operands& in) const {
    for (size_t index = 0; index < in.size(); ++index) {
        if (in.has(index) && kind.arity.plans_with(index) && !in[index].is_known()) {
            return false;
        }
    }
    return true;
}

void Operation::try_to_evaluate(const Operands& in, Facts& result, Knowledge wanted) const {
    const Evaluation evaluation = kind.traits.evaluation;
    // A list of extents is worth having even if some are computed from dynamic ones.
    const bool is_partial_list = wanted == Knowledge::partial &&
                                 evaluation == Evaluation::moving_all &&
                                 result.type == VNPU_TYPE_I64 && result.rank() == 1;
    if (!(is_partial_list || has_literals(evaluation, in)) || result.shape.contains(dynamic) ||
        element_count(result.shape) > max_literal_elements) {
        return;
    }
    auto literal = std::make_shared<Literal>(result.type, result.shape);
    if (evaluate(in, *literal)) {
        result.literal = std::move(literal);
    }
}

}  // namespace vnpu::graph
