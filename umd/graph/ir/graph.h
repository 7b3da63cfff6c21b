// SPDX-License-Identifier: MIT
// The IR: pure operations on values in static single assignment. Every value's type and rank are
// known, but its extents may be dynamic. Memory order is no part of it: planning chooses strides.
#pragma once

#include <deque>

#include <vnpu/graph/graph_builder.h>

#include "graph/ir/operation.h"
#include "graph/support/blob.h"

namespace vnpu::graph {

struct Node;

struct Value : Facts {
    // Stored in the model, rather than computed.
    bool is_stored() const { return is_constant && !producer; }

    uint32_t id = 0;  // its index in Graph::values
    bool is_constant = false;
    Node* producer = nullptr;
    Blob data;  // of a stored value that has no literal
};

using Values = std::vector<Value*>;

// Nodes in the order that they run. They may use the values of enclosing blocks.
struct Block {
    Values parameters;
    std::vector<Node*> nodes;
    Values results;
};

struct Node {
    Value* operand(size_t index) const {
        return index < operands.size() ? operands[index] : nullptr;
    }
    Value* result() const { return results.front(); }

    // Null if it is another operation.
    template <typename Attributes>
    const Attributes* as() const {
        return operation->as<Attributes>();
    }
    const Traits& traits() const { return operation->kind.traits; }
    const Arity& arity() const { return operation->kind.arity; }

    OperationRef operation;
    Values operands;  // null where absent
    Values results;
    std::vector<Block> bodies;
    std::string origin;  // the source nodes, for messages
};

// An input or an output as the model declares it.
struct Port {
    std::string name;
    std::vector<std::string> dim_names;
    Value* default_value = nullptr;
    bool is_state = false;
};

// Owns its nodes and values, which keep their addresses, those that passes have dropped too.
struct Graph {
    Graph() = default;
    // NOLINTNEXTLINE(performance-noexcept-move-constructor): moving a deque allocates
    Graph(Graph&&) = default;
    Graph(const Graph&) = delete;

    // Values keep their ids.
    Graph clone() const;

    std::deque<Value> values;
    std::deque<Node> nodes;
    Block main;
    std::vector<Port> inputs;   // one for each parameter of `main`
    std::vector<Port> outputs;  // one for each of its first results
    // The inputs that a run updates. Their next values are the rest of the results.
    std::vector<size_t> states;
};

// Visits every value that a node reads, in its bodies too.
template <typename Visitor>
void for_each_use(const Node& node, Visitor&& visit) {
    for (Value* operand : node.operands) {
        if (operand) {
            visit(*operand);
        }
    }
    for (const Block& body : node.bodies) {
        for (const Node* inner : body.nodes) {
            for_each_use(*inner, visit);
        }
        for (Value* result : body.results) {
            visit(*result);
        }
    }
}

}  // namespace vnpu::graph
