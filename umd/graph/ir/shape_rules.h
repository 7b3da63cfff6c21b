// SPDX-License-Identifier: MIT
// One rule an operation checks its operands and gives the type and shape of its results. The same
// rule runs at load time, with dynamic extents, and for each plan, with actual ones.
#pragma once

#include "graph/ir/graph.h"

namespace vnpu::graph {

// What is known of a node's operands.
class Operands {
public:
    explicit Operands(std::span<const Facts* const> facts) : facts_(facts) {}

    size_t size() const { return facts_.size(); }
    bool has(size_t index) const { return index < size() && facts_[index]; }
    const Facts& operator[](size_t index) const { return *facts_[index]; }

    // The elements of an integer operand, which is present and known.
    std::span<const int64_t> integers(size_t index) const { return facts_[index]->literal->cells; }

private:
    std::span<const Facts* const> facts_;
};

// Not for branches and loops, whose results come from their bodies, nor for custom operators.
void infer(Op op, const Attributes& attributes, const Operands& operands, std::span<Facts> results);

// The shape of a matmul or convolution before the residual is added.
Dims product_shape(Op op, const Attributes& attributes, const Operands& operands);

}  // namespace vnpu::graph
