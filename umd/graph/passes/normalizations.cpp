// SPDX-License-Identifier: MIT
// Recognises layer and RMS normalisation in their decomposed forms, with scale and bias.
#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"

namespace vnpu::graph {
namespace {

struct Mean {
    Value* of;
    uint32_t axes;
};

std::optional<Mean> as_mean(const Value* value) {
    const Node* node = produced_by<op::Reduce>(value);
    if (!node || node->as<op::Reduce>()->function != VNPU_ROW_MEAN ||
        value->type != node->operands[0]->type || !node->operands[1]->is_known()) {
        return std::nullopt;
    }
    uint32_t axes = 0;
    for (const int64_t axis : node->operands[1]->literal->cells) {
        axes |= 1U << normalize_axis(axis, value->rank());
    }
    return Mean{node->operands[0], axes};
}

// The d of 1 / d.
Value* denominator_of(const Value* value) {
    if (const Node* reciprocal = produced_by_function(value, VNPU_FN_RECIPROCAL)) {
        return reciprocal->operands[0];
    }
    const Node* division = produced_by_function(value, VNPU_FN_DIV);
    return division && scalar_of(division->operands[0]) == 1.0 ? division->operands[1] : nullptr;
}

// x / sqrt(mean(x * x) + epsilon), where x may be y - mean(y).
Value* fuse_quotient(Rewriter& rewriter, const Node& node, Value* x, const Value* denominator) {
    const Node* root = produced_by_function(denominator, VNPU_FN_SQRT);
    const Node* sum = root ? produced_by_function(root->operands[0], VNPU_FN_ADD) : nullptr;
    if (!sum || x->rank() != node.result()->rank() || x->type != node.result()->type) {
        return nullptr;
    }
    return in_either_order(*sum, [&](Value* spread, Value* epsilon) -> Value* {
        const std::optional<Mean> mean = as_mean(spread);
        const Node* square = mean ? produced_by_function(mean->of, VNPU_FN_MUL) : nullptr;
        if (!square || square->operands != Values{x, x} || !scalar_of(epsilon) || mean->axes == 0) {
            return nullptr;
        }
        op::Normalize attributes{.function = VNPU_ROW_RMS_NORM,
                                 .axes = {},
                                 .epsilon = static_cast<float>(*scalar_of(epsilon))};
        for (int64_t axis = 0; axis < x->rank(); ++axis) {
            if (mean->axes >> axis & 1) {
                attributes.axes.push_back(axis);
            }
        }
        Value* source = x;
        if (const Node* difference = produced_by_function(x, VNPU_FN_SUB)) {
            const std::optional<Mean> centre = as_mean(difference->operands[1]);
            if (centre && centre->of == difference->operands[0] && centre->axes == mean->axes) {
                attributes.function = VNPU_ROW_LAYER_NORM;
                source = centre->of;
            }
        }
        rewriter.absorb(*spread->producer);
        return rewriter.add(attributes, {source});
    });
}

bool never_widens(const Value* parameter, const Value* x) {
    bool fits = parameter->rank() <= x->rank();
    for (int64_t back = 1; fits && back <= parameter->rank(); ++back) {
        const int64_t extent = parameter->shape[parameter->rank() - back];
        fits = extent == 1 || (extent != dynamic && extent == x->shape[x->rank() - back]);
    }
    return fits;
}

// Makes `parameter` the scale (position 1) or the bias (position 2) of x's normalisation.
Value* attach(Rewriter& rewriter, Value* x, Value* parameter, size_t position) {
    const Node* norm = produced_by<op::Normalize>(x);
    if (!norm || norm->operands.size() > position || !rewriter.used_once(x) ||
        !parameter->is_constant || parameter->type != x->type || !never_widens(parameter, x)) {
        return nullptr;
    }
    Values operands = norm->operands;
    operands.resize(position + 1);
    operands[position] = parameter;
    rewriter.absorb(*norm);
    return rewriter.add_like(*norm, operands);
}

Value* fuse_node(Rewriter& rewriter, const Node& node) {
    if (!is_narrow_float(node.result()->type)) {
        return nullptr;
    }
    if (is_function(node, VNPU_FN_DIV)) {
        return fuse_quotient(rewriter, node, node.operands[0], node.operands[1]);
    }
    if (is_function(node, VNPU_FN_ADD)) {
        return in_either_order(node,
                               [&](Value* x, Value* bias) { return attach(rewriter, x, bias, 2); });
    }
    if (!is_function(node, VNPU_FN_MUL)) {
        return nullptr;
    }
    return in_either_order(node, [&](Value* x, Value* factor) {
        Value* fused = fuse_quotient(rewriter, node, x, denominator_of(factor));
        return fused ? fused : attach(rewriter, x, factor, 1);
    });
}

}  // namespace

size_t fuse_normalizations(Graph& graph) {
    return Rewriter::apply_rule(graph, fuse_node);
}

}  // namespace vnpu::graph
