// SPDX-License-Identifier: MIT
// Recognises GELU, SiLU and HardSwish however an exporter has spelled them out.
#include <cmath>
#include <numbers>

#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"

namespace vnpu::graph {
namespace {

// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

std::optional<Cubic> multiply(const Cubic& a, const Cubic& b) {
    Cubic product{};
    for (size_t i = 0; i < a.size(); ++i) {
        for (size_t j = 0; j < b.size(); ++j) {
            if (i + j < product.size()) {
                product[i + j] += a[i] * b[j];
            } else if (a[i] * b[j] != 0) {
                return std::nullopt;
            }
        }
    }
    return product;
}

std::optional<Cubic> as_cubic(Value* value, const Value* x, int depth = 6) {
    if (value == x) {
        return Cubic{0, 1};
    }
    if (const std::optional<double> number = scalar_of(value)) {
        return Cubic{*number};
    }
    const Node* node = produced_by<op::Elementwise>(value);
    if (depth == 0 || !node || node->operands.size() != 2 || !is_float(value->type) ||
        node->as<op::Elementwise>()->activation.function != VNPU_FN_IDENTITY) {
        return std::nullopt;
    }
    std::optional<Cubic> a = as_cubic(node->operands[0], x, depth - 1);
    const std::optional<Cubic> b = a ? as_cubic(node->operands[1], x, depth - 1) : std::nullopt;
    if (!b) {
        return std::nullopt;
    }
    switch (node->as<op::Elementwise>()->function) {
    case VNPU_FN_ADD:
        std::transform(a->begin(), a->end(), b->begin(), a->begin(), std::plus());
        return a;
    case VNPU_FN_MUL:
        return multiply(*a, *b);
    case VNPU_FN_DIV:
        return scalar_of(node->operands[1]) ? multiply(*a, {1 / (*b)[0]}) : std::nullopt;
    default:
        return std::nullopt;
    }
}

// As near as a product of two constants of that type can be.
bool is_near(double actual, double expected, DataType type) {
    const double tolerance = type == VNPU_TYPE_F32 ? 1e-6 : type == VNPU_TYPE_F16 ? 1e-3 : 4e-3;
    return std::abs(actual - expected) <= tolerance * std::abs(expected);
}

bool applies_cubic(const Value* value, uint32_t function, const Value* x, const Cubic& expected) {
    const Node* node = produced_by_function(value, function);
    const std::optional<Cubic> cubic = node ? as_cubic(node->operands[0], x) : std::nullopt;
    return cubic && std::equal(cubic->begin(), cubic->end(), expected.begin(),
                               [&](double a, double b) { return is_near(a, b, x->type); });
}

// What x * gate * factor is, if it is an activation of x.
std::optional<op::Activation> identify(const Value* x, const Value* gate, double factor) {
    if (const Node* sigmoid = produced_by_function(gate, VNPU_FN_SIGMOID); sigmoid && factor == 1) {
        const Scaled argument = strip_factors(sigmoid->operands[0]);
        if (argument.source == x) {
            return op::Activation{VNPU_FN_SWISH, static_cast<float>(argument.factor)};
        }
    }
    if (const Node* hard = produced_by_function(gate, VNPU_FN_HARD_SIGMOID); hard && factor == 1) {
        const op::Elementwise& line = *hard->as<op::Elementwise>();
        if (hard->operands[0] == x && is_near(line.alpha, 1.0 / 6, VNPU_TYPE_F32) &&
            line.beta == 0.5F) {
            return op::Activation{VNPU_FN_HARD_SWISH};
        }
    }
    const Node* sum = produced_by_function(gate, VNPU_FN_ADD);
    if (!sum || factor != 0.5) {
        return std::nullopt;
    }
    return in_either_order(*sum, [&](Value* curve, Value* one) -> std::optional<op::Activation> {
        const double slope = std::sqrt(2 / std::numbers::pi);
        if (scalar_of(one) != 1.0) {
            return std::nullopt;
        }
        if (applies_cubic(curve, VNPU_FN_ERF, x, {0, 1 / std::numbers::sqrt2})) {
            return op::Activation{VNPU_FN_GELU};
        }
        if (applies_cubic(curve, VNPU_FN_TANH, x, {0, slope, 0, 0.044715 * slope})) {
            return op::Activation{VNPU_FN_GELU_TANH};
        }
        return std::nullopt;
    });
}

Value* fuse_activation(Rewriter& rewriter, const Node& node) {
    Value* result = node.result();
    const Scaled whole = strip_factors(result);
    const Node* product = produced_by_function(whole.source, VNPU_FN_MUL);
    if (!product || !is_narrow_float(result->type)) {
        return nullptr;
    }
    return in_either_order(*product, [&](Value* a, Value* b) -> Value* {
        const Scaled gate = strip_factors(b);
        for (const Scaled x : {Scaled{a, 1}, strip_factors(a)}) {
            const auto found =
                identify(x.source, gate.source, whole.factor * x.factor * gate.factor);
            if (!found || x.source->rank() != result->rank() || x.source->type != result->type) {
                continue;
            }
            rewriter.absorb(*gate.source->producer);
            return rewriter.add(op::Elementwise{.function = found->function, .alpha = found->alpha},
                                {x.source});
        }
        return nullptr;
    });
}

}  // namespace

size_t fuse_activations(Graph& graph) {
    return Rewriter::apply_rule(graph, fuse_activation);
}

}  // namespace vnpu::graph
