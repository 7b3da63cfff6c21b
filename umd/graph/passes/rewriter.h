// SPDX-License-Identifier: MIT
// Applies a rule to every node in one forward walk, and the tests that rules are made of.
#pragma once

#include <optional>

#include "graph/ir/builder.h"

namespace vnpu::graph {

class Rewriter : public Builder {
public:
    // Returns a value that equals the node's first result, or null to keep the node; so does a
    // value of another type or rank. Nodes that it adds go just before the node, whose operands are
    // already rewritten.
    using Rule = std::function<Value*(Rewriter&, const Node&)>;

    // Returns the number of replacements.
    static size_t apply_rule(Graph& graph, const Rule& rule);

    // Whether fusing the value's producer into its user saves work rather than repeats it.
    bool used_once(const Value* value) const {
        return value->id >= uses_.size() || uses_[value->id] <= 1;
    }

    // Names `node` too in the origin of the nodes that are added from now on.
    void absorb(const Node& node);

    // An addend that keeps its meaning when it is fused: a product would add an I32 bias before its
    // scales, and attention would take a BOOL for a mask. `value` may be null.
    Value* as_float(Value* value) {
        return !value || is_float(value->type) ? value : cast(value, VNPU_TYPE_F32);
    }

    // Adds a node like `node`, with other operands or attributes.
    Value* add_like(const Node& node, Values operands, const OperationRef& operation = nullptr) {
        return add_node(operation ? operation : node.operation, std::move(operands))[0];
    }

private:
    explicit Rewriter(Graph& graph);

    void count_uses(const Block& block, uint32_t depth, std::vector<uint32_t>& depths);
    void rewrite(Block& block, const Rule& rule);
    void substitute(Values& values) const;

    std::vector<uint32_t> uses_;
    Values replacements_;
    size_t changes_ = 0;
};

// The value's producer, if it is such a node. `value` may be null.
template <typename Attributes>
const Node* produced_by(const Value* value) {
    const Node* producer = value ? value->producer : nullptr;
    return producer && producer->as<Attributes>() ? producer : nullptr;
}
const Node* produced_by_function(const Value* value, uint32_t function);

namespace product = op::product;

// Null unless the node, which may be null too, is a matmul or a convolution.
const op::Epilogue* epilogue_of(const Node* node);
OperationRef with_epilogue(const Node& product, const op::Epilogue& epilogue);

// The weights from before pack_matrix or pack_filter, if one of those has made them.
inline Value* before_packing(Value* weights) {
    const bool is_packed =
        produced_by<op::PackMatrix>(weights) || produced_by<op::PackFilter>(weights);
    return is_packed ? weights->producer->operands[0] : weights;
}

// The operation of a product, or of an elementwise node, a reduction or a softmax, with that type.
OperationRef with_type(const Node& node, DataType type);

// An elementwise node of that function, with no activation and no change of type.
bool is_function(const Node& node, uint32_t function);

// Such a function would magnify the rounding of its operand to F16 or BF16, if that were left out.
bool has_jumps(uint32_t function);

// The number, if the value is a known one of a single element.
std::optional<double> scalar_of(const Value* value);

// Tries both orders of a commutative node's operands, until `match` returns something true.
template <typename Match>
auto in_either_order(const Node& node, Match match) {
    auto result = match(node.operands[0], node.operands[1]);
    return result ? result : match(node.operands[1], node.operands[0]);
}

// value = source * factor
struct Scaled {
    Value* source;
    double factor;
};
// Looks through multiplications and divisions by known numbers.
Scaled strip_factors(Value* value);

}  // namespace vnpu::graph
