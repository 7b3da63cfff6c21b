// SPDX-License-Identifier: MIT
// Appends nodes to a block. Each is checked and gets its shapes as it is added, and shape
// arithmetic on constants is folded, so a graph is valid from the start.
#pragma once

#include <functional>

#include "graph/ir/graph.h"

namespace vnpu::graph {

using Values = std::vector<Value*>;

class Builder {
public:
    explicit Builder(Graph& graph) : graph_(graph), block_(&graph.main) {}

    // Names the nodes that are added from now on.
    void set_origin(std::string origin) { origin_ = std::move(origin); }
    const std::string& origin() const { return origin_; }

    // Sends the nodes that `build` adds to `block`.
    void within(Block& block, const std::function<void()>& build);

    Value* parameter(DataType type, const Dims& shape);
    Value* constant(DataType type, const Dims& shape, Blob data);
    Value* constant(Literal literal);
    Value* integers(std::span<const int64_t> values);
    Value* integers(std::initializer_list<int64_t> values) { return integers(std::span(values)); }
    Value* integer(int64_t value);
    Value* scalar(DataType type, double value);

    Values add_node(Op op, Values operands, const Attributes& attributes,
                    std::vector<Block> bodies = {});
    Value* add(Op op, Values operands, const Attributes& attributes = {}) {
        return add_node(op, std::move(operands), attributes).front();
    }

    Values add_custom(std::shared_ptr<const CustomCall> call, Values operands);

    // A test gives BOOL, a selection the type of its choices, and the rest that of `a`.
    Value* apply(uint32_t function, Value* a, Value* b = nullptr, Value* c = nullptr);
    Value* affine(Value* x, float scale, float offset);
    Value* cast(Value* x, DataType type);
    Value* reduce(uint32_t function, Value* x, const Dims& axes);
    Value* matmul(Value* a, Value* b);

    // F16 and BF16 become F32, in which sums and other intermediate values are kept.
    Value* widen(Value* x) { return is_half(x->type) ? cast(x, VNPU_TYPE_F32) : x; }

    void require(Value* condition, Requirement requirement) {
        add(Op::require, {condition}, {.mode = static_cast<uint32_t>(requirement)});
    }

    Value* shape(Value* x) { return add(Op::shape, {x}); }
    Value* extents(Value* x, int64_t first, int64_t last);
    Value* extent(Value* x, int64_t axis);  // a list of one
    Value* iota(Value* count) { return add(Op::iota, {count}); }
    Value* concat(Values parts, int64_t axis = 0);
    Value* gather(Value* table, Value* indices, int64_t axis,
                  vnpu_index_mode mode = VNPU_INDEX_SLICES);

    // As in ONNX, 0 copies an extent from a fixed shape; in a computed one it is just 0.
    Value* reshape(Value* x, const Dims& shape);
    Value* reshape_to(Value* x, Value* shape);
    Value* squeeze(Value* x, const Dims& axes) { return add(Op::squeeze, {x, integers(axes)}); }
    Value* unsqueeze(Value* x, const Dims& axes) { return add(Op::unsqueeze, {x, integers(axes)}); }
    Value* expand(Value* x, Value* shape) { return add(Op::expand, {x, shape}); }
    Value* transpose(Value* x, const Dims& order) {
        return add(Op::transpose, {x}, {.axes = order});
    }
    Value* swap_axes(Value* x, int64_t a, int64_t b);
    Value* move_axis(Value* x, int64_t from, int64_t to);
    Value* slice(Value* x, int64_t axis, Value* start, Value* end);
    Value* slice(Value* x, int64_t axis, int64_t start, int64_t end);
    Value* reverse(Value* x, int64_t axis);

    // Views a list so that it broadcasts along `axis` of a tensor of `rank` axes.
    Value* along_axis(Value* list, int64_t axis, int64_t rank);

private:
    void check_size() const;
    Value* new_value(Facts facts);
    Values append(Node added, std::vector<Facts> results, bool may_run_early = true);

    Graph& graph_;
    Block* block_;
    std::string origin_;
};

}  // namespace vnpu::graph
