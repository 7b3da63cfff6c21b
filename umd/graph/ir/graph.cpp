// SPDX-License-Identifier: MIT
#include "graph/ir/graph.h"

namespace vnpu::graph {
namespace {

void redirect(std::vector<Value*>& values, Graph& copy) {
    for (Value*& value : values) {
        value = value ? &copy.values[value->id] : nullptr;
    }
}

void adopt(Block& block, Graph& copy) {
    redirect(block.parameters, copy);
    redirect(block.results, copy);
    for (Node*& node : block.nodes) {
        node = &copy.nodes.emplace_back(*node);
        redirect(node->operands, copy);
        redirect(node->results, copy);
        for (Value* result : node->results) {
            result->producer = node;
        }
        for (Block& body : node->bodies) {
            adopt(body, copy);
        }
    }
}

}  // namespace

Graph Graph::clone() const {
    Graph copy;
    copy.values = values;
    for (Value& value : copy.values) {
        value.producer = nullptr;
    }
    copy.main = main;
    adopt(copy.main, copy);
    copy.inputs = inputs;
    copy.outputs = outputs;
    copy.states = states;
    for (Port& input : copy.inputs) {
        if (input.default_value) {
            input.default_value = &copy.values[input.default_value->id];
        }
    }
    return copy;
}

}  // namespace vnpu::graph
