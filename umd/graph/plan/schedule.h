// SPDX-License-Identifier: MIT
// What every plan of a graph shares, worked out once.
#pragma once

#include "graph/ir/graph.h"

namespace vnpu::graph {

struct Schedule {
    struct Step;

    struct Sequence {
        std::vector<Value*> parameters;
        std::vector<Step> steps;
        std::vector<Value*> results;
    };

    struct Step {
        const Node* node;
        std::vector<Sequence> bodies;
        std::vector<uint32_t> last_uses;  // the values whose memory is free afterwards
    };

    explicit Schedule(const Graph& graph);

    // The nodes whose operands are all constant. They run once, on the device, and their results
    // are the weights that `main` reads.
    Sequence setup;
    Sequence main;

    // For each input, whether shapes or control flow depend on its value.
    std::vector<bool> input_steers_plan;
};

}  // namespace vnpu::graph
