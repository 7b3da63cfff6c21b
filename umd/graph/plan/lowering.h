// SPDX-License-Identifier: MIT
// Turns one node, with actual shapes, into calls of the operator library. Layout is chosen here:
// convolutions write channels last, and other results follow the memory order of their operands, so
// a transposition costs nothing until something needs the elements in another order.
#pragma once

#include "graph/ir/shape_rules.h"
#include "graph/plan/emitter.h"

namespace vnpu::graph {

// Provides memory for the results of a whole graph, so that their producers write them in place.
class Destinations {
public:
    virtual ~Destinations() = default;
    virtual uintptr_t place(size_t result, uint64_t size) = 0;
};

struct Lowering {
    const Node& node;
    Operands facts;
    std::span<Tensor* const> operands;  // on the device, unless marked "*"; null where absent
    std::span<Tensor* const> results;   // with their types and shapes
    Emitter& emitter;
    Destinations& destinations;
    std::span<const int32_t> result_of_value;  // by Value::id; -1 unless a result of the graph
};

void lower(const Lowering& lowering);

}  // namespace vnpu::graph
