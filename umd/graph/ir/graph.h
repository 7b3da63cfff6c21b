// SPDX-License-Identifier: MIT
// The IR: pure operations on values in static single assignment. Every value's type and rank are
// known, but its extents may be dynamic. Memory order is no part of it: planning chooses strides.
#pragma once

#include <deque>
#include <memory>

#include "graph/ir/literal.h"
#include "graph/ir/operations.h"
#include "graph/support/blob.h"

namespace vnpu::graph {

constexpr size_t max_nodes = 1'000'000;
constexpr size_t max_nesting = 16;  // of bodies and of function calls

// What a shape rule knows of an operand: a part at load time, and all of it when planning.
struct Facts {
    int64_t rank() const { return shape.size(); }
    bool is_known() const { return literal && !literal->is_partial(); }

    DataType type = VNPU_TYPE_NONE;
    Dims shape;
    std::shared_ptr<const Literal> literal;
};

struct CustomCall;
struct Node;

struct Value : Facts {
    // Stored in the model, rather than computed.
    bool is_stored() const { return is_constant && !producer; }

    uint32_t id = 0;  // its index in Graph::values
    bool is_constant = false;
    Node* producer = nullptr;
    Blob data;  // of a stored value that has no literal
};

// Nodes in the order that they run. They may use the values of enclosing blocks.
struct Block {
    std::vector<Value*> parameters;
    std::vector<Node*> nodes;
    std::vector<Value*> results;
};

struct Node {
    Value* operand(size_t index) const {
        return index < operands.size() ? operands[index] : nullptr;
    }
    Value* result() const { return results.front(); }

    Op op;
    Attributes attributes;
    std::vector<Value*> operands;  // null where absent
    std::vector<Value*> results;
    std::vector<Block> bodies;
    std::string origin;  // the source nodes, for messages
    std::shared_ptr<const CustomCall> custom;
};

// An input or an output as the model declares it.
struct Port {
    std::string name;
    std::vector<std::string> dim_names;
    Value* default_value = nullptr;
};

// Owns its nodes and values, which keep their addresses, those that passes have dropped too.
struct Graph {
    Graph() = default;
    Graph(Graph&&) = default;
    Graph(const Graph&) = delete;

    // Values keep their ids.
    Graph clone() const;

    std::deque<Value> values;
    std::deque<Node> nodes;
    Block main;
    std::vector<Port> inputs;   // one for each parameter of `main`
    std::vector<Port> outputs;  // one for each result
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
