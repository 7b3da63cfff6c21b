// SPDX-License-Identifier: MIT
#include "graph/passes/rewriter.h"

#include <cmath>

namespace vnpu::graph {
namespace {

constexpr size_t max_origin_length = 160;

// Longer chains do not occur in models, and following them would make a pass quadratic.
constexpr int max_factors = 4;

}  // namespace

Rewriter::Rewriter(Graph& graph)
    : Builder(graph), uses_(graph.values.size()), replacements_(graph.values.size()) {
    std::vector<uint32_t> depths(graph.values.size());
    count_uses(graph.main, 0, depths);
}

size_t Rewriter::apply_rule(Graph& graph, const Rule& rule) {
    Rewriter rewriter(graph);
    rewriter.rewrite(graph.main, rule);
    return rewriter.changes_;
}

void Rewriter::absorb(const Node& node) {
    if (node.origin.size() >= max_origin_length) {
        set_origin(node.origin);
    } else if (origin().size() < max_origin_length &&
               origin().find(node.origin) == std::string::npos) {
        set_origin(node.origin + " + " + origin());
    }
}

// A use in a nested body counts twice, because a loop may repeat it.
void Rewriter::count_uses(const Block& block, uint32_t depth, std::vector<uint32_t>& depths) {
    const auto count = [&](const Values& values) {
        for (const Value* value : values) {
            if (value) {
                uses_[value->id] += depths[value->id] == depth ? 1 : 2;
            }
        }
    };
    for (const Node* node : block.nodes) {
        count(node->operands);
        for (const Block& body : node->bodies) {
            count_uses(body, depth + 1, depths);
        }
        for (const Value* result : node->results) {
            depths[result->id] = depth;
        }
    }
    count(block.results);
}

void Rewriter::rewrite(Block& block, const Rule& rule) {
    within(block, [&] {
        for (Node* node : std::exchange(block.nodes, {})) {
            substitute(node->operands);
            for (Block& body : node->bodies) {
                rewrite(body, rule);
            }
            set_origin(node->origin);
            Value* replacement = rule(*this, *node);
            if (replacement && replacement->type == node->result()->type &&
                replacement->rank() == node->result()->rank()) {
                uses_.resize(std::max<size_t>(uses_.size(), replacement->id + 1));
                uses_[replacement->id] += uses_[node->result()->id];
                replacements_[node->result()->id] = replacement;
                ++changes_;
            }
            block.nodes.push_back(node);
        }
    });
    substitute(block.results);
}

void Rewriter::substitute(Values& values) const {
    for (Value*& value : values) {
        if (value && replacements_[value->id]) {
            value = replacements_[value->id];
        }
    }
}

const op::Epilogue* epilogue_of(const Node* node) {
    if (const auto* matmul = node ? node->as<op::MatMul>() : nullptr) {
        return &matmul->epilogue;
    }
    const auto* convolution = node ? node->as<op::Convolution>() : nullptr;
    return convolution ? &convolution->epilogue : nullptr;
}

OperationRef with_epilogue(const Node& product, const op::Epilogue& epilogue) {
    if (product.as<op::MatMul>()) {
        return Operation::of(op::MatMul{epilogue});
    }
    op::Convolution changed = *product.as<op::Convolution>();
    changed.epilogue = epilogue;
    return Operation::of(changed);
}

OperationRef with_type(const Node& node, DataType type) {
    const auto retyped = [type](auto attributes) {
        attributes.type = type;
        return attributes;
    };
    if (const op::Epilogue* epilogue = epilogue_of(&node)) {
        return with_epilogue(node, retyped(*epilogue));
    }
    if (const auto* elementwise = node.as<op::Elementwise>()) {
        return Operation::of(retyped(*elementwise));
    }
    const auto* reduce = node.as<op::Reduce>();
    return reduce ? Operation::of(retyped(*reduce))
                  : Operation::of(retyped(*node.as<op::Softmax>()));
}

const Node* produced_by_function(const Value* value, uint32_t function) {
    return value && value->producer && is_function(*value->producer, function) ? value->producer
                                                                               : nullptr;
}

bool is_function(const Node& node, uint32_t function) {
    const auto* elementwise = node.as<op::Elementwise>();
    if (!elementwise || elementwise->function != function ||
        elementwise->activation.function != VNPU_FN_IDENTITY) {
        return false;
    }
    const bool keeps_type = function != VNPU_FN_SELECT && function != VNPU_FN_IS_NAN &&
                            function != VNPU_FN_QUANTIZE && function != VNPU_FN_DEQUANTIZE;
    return !keeps_type || node.result()->type == node.operands[0]->type;
}

bool has_jumps(uint32_t function) {
    return VNPU_FN_IS_BETWEEN(function, SIGN, ROUND) || function == VNPU_FN_THRESHOLDED_RELU ||
           function == VNPU_FN_SHRINK || function == VNPU_FN_MOD || function == VNPU_FN_FMOD ||
           VNPU_FN_IS_BETWEEN(function, IS_NAN, NOT) ||
           VNPU_FN_IS_BETWEEN(function, EQUAL, GREATER_EQUAL) || function == VNPU_FN_ROUNDED_SUM;
}

std::optional<double> scalar_of(const Value* value) {
    if (!value || !value->is_known() || value->literal->size() != 1) {
        return std::nullopt;
    }
    return value->literal->real(0);
}

Scaled strip_factors(Value* value) {
    Scaled scaled{value, 1};
    for (int count = 0; count < max_factors && is_narrow_float(value->type); ++count) {
        const Node* divide = produced_by_function(scaled.source, VNPU_FN_DIV);
        const Node* node = divide ? divide : produced_by_function(scaled.source, VNPU_FN_MUL);
        if (!node) {
            break;
        }
        const size_t side = divide || scalar_of(node->operands[1]) ? 1 : 0;
        Value* other = node->operands[1 - side];
        const double number = scalar_of(node->operands[side]).value_or(0);
        const double factor = divide ? scaled.factor / number : scaled.factor * number;
        if (!std::isnormal(static_cast<float>(factor)) || other->rank() != value->rank() ||
            other->type != value->type) {
            break;
        }
        scaled = {other, factor};
    }
    return scaled;
}

}  // namespace vnpu::graph
