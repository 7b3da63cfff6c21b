// SPDX-License-Identifier: MIT
// Appends nodes to a block. Each is checked and gets its shapes as it is added, and shape
// arithmetic on constants is folded, so a graph is valid from the start.
#pragma once

#include <functional>
#include <optional>

#include <vnpu/graph/shorthands.hpp>

#include "graph/ir/graph.h"

namespace vnpu::graph {

class Builder : public Shorthands<Builder, Value> {
public:
    explicit Builder(Graph& graph) : graph_(graph), block_(&graph.main) {}

    // From now on, a node that a device of that generation cannot run is refused.
    void require_support(uint32_t generation) { generation_ = generation; }

    // Names the nodes that are added from now on.
    void set_origin(std::string origin) { origin_ = std::move(origin); }
    const std::string& origin() const { return origin_; }

    // These send later nodes, or those that `build` adds, to `block`.
    void move_to(Block& block) { block_ = &block; }
    void within(Block& block, const std::function<void()>& build);

    Value* parameter(DataType type, const Dims& shape);
    Value* constant(DataType type, const Dims& shape, Blob data);
    Value* constant(DataType type, const Dims& shape, const void* elements);

    // The results have consecutive ids.
    Values add_node(OperationRef operation, Values operands, std::vector<Block> bodies = {});
    template <typename Attributes>
    Values add_node(const Attributes& attributes, Values operands) {
        return add_node(Operation::of(attributes), std::move(operands));
    }

    // The main block's next output. It comes before the states.
    void output(Port port, Value* value);
    void update_state(size_t input, Value* next);

private:
    Value* new_value(Facts facts);
    Value* new_literal(const std::shared_ptr<const Literal>& literal);

    Graph& graph_;
    Block* block_;
    std::string origin_;
    std::optional<uint32_t> generation_;
};

void check_not_packed(const Value& value);

// Throws unless a stored value can be that input's default.
void check_default(const Facts& input, const Value& fallback);

}  // namespace vnpu::graph
