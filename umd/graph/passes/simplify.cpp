// SPDX-License-Identifier: MIT
// Local identities, which also bring the graph into the form that the fusions look for.
#include "graph/passes/extents.h"
#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"

namespace vnpu::graph {
namespace {

bool keeps_shape(const Node& node) {
    const Dims& shape = node.result()->shape;
    return !shape.contains(dynamic) && shape == node.operands[0]->shape;
}

Value* simplify_transpose(Rewriter& rewriter, const Node& node) {
    Value* source = node.operands[0];
    Dims order = node.as<op::Transpose>()->order;
    if (const Node* inner = produced_by<op::Transpose>(source)) {
        source = inner->operands[0];
        order = inner->as<op::Transpose>()->order.permuted(order);
    }
    if (order == Dims::range(0, order.size())) {
        return source;
    }
    return source == node.operands[0] ? nullptr : rewriter.transpose(source, order);
}

// PyTorch swaps the last two axes by merging the others, transposing and splitting them again.
Value* as_transposition(Rewriter& rewriter, const Node& node) {
    const Node* transpose = produced_by<op::Transpose>(node.operands[0]);
    const Node* merge = transpose ? produced_by<op::Reshape>(transpose->operands[0]) : nullptr;
    if (!merge || transpose->as<op::Transpose>()->order != Dims{0, 2, 1} ||
        merge->operands[0]->rank() < 2) {
        return nullptr;
    }
    Value* x = merge->operands[0];
    const int64_t last = x->rank() - 1;
    const Dims order = Dims::range(0, last - 1).append(Dims{last, last - 1});
    const bool is_swap = same_extent(merge->result(), 1, x, last - 1) &&
                         same_extent(merge->result(), 2, x, last) &&
                         same_extents(node.result(), x, order);
    return is_swap ? rewriter.transpose(x, order) : nullptr;
}

// Later nodes rely on such an extent, and the reshape is what checks it.
bool fixes_an_extent(const Value* result, const Value* source) {
    return !std::equal(
        result->shape.begin(), result->shape.end(), source->shape.begin(),
        [](int64_t after, int64_t before) { return after == dynamic || before != dynamic; });
}

Value* simplify_reshape(Rewriter& rewriter, const Node& node) {
    Value* x = node.operands[0];
    const Value* result = node.result();
    if (Value* transposed = as_transposition(rewriter, node)) {
        return transposed;
    }
    const Node* inner = produced_by<op::Reshape>(x);
    for (Value* source : {inner ? inner->operands[0] : x, x}) {
        if (same_extents(result, source, Dims::range(0, result->rank())) &&
            !fixes_an_extent(result, source)) {
            return source;
        }
    }
    // One dynamic extent follows from the others, so no plan has to compute it.
    const bool is_implied = std::count(result->shape.begin(), result->shape.end(), dynamic) <= 1 &&
                            !result->shape.contains(0);
    if (!is_implied || (!inner && node.operands[1]->is_known())) {
        return nullptr;
    }
    return rewriter.reshape(inner ? inner->operands[0] : x, result->shape);
}

Value* simplify_elementwise(Rewriter& rewriter, const Node& node) {
    Value* x = node.operands[0];
    if (x->rank() != node.result()->rank()) {
        return nullptr;
    }
    const std::optional<double> number = scalar_of(node.operand(1));
    if (number == 1.0 && (is_function(node, VNPU_FN_MUL) || is_function(node, VNPU_FN_DIV))) {
        return x;
    }
    if (!is_function(node, VNPU_FN_POW) || !is_float(x->type)) {
        return nullptr;
    }
    if (number == 2.0) {
        return rewriter.apply(VNPU_FN_MUL, x, x);
    }
    if (number != 3.0) {
        return nullptr;
    }
    const DataType wide = is_half(x->type) ? VNPU_TYPE_F32 : x->type;
    return rewriter.apply(VNPU_FN_MUL, x, rewriter.add(op::Elementwise{VNPU_FN_MUL, wide}, {x, x}));
}

// Models from TensorFlow pad with zeros and then convolve without padding.
Value* fold_padding(Rewriter& rewriter, const Node& node) {
    op::Convolution convolution = *node.as<op::Convolution>();
    op::Window& window = convolution.window;
    const Node* pad = produced_by<op::Pad>(node.operands[0]);
    if (!pad || pad->as<op::Pad>()->mode != VNPU_PAD_CONSTANT || pad->operand(3) ||
        (pad->operand(2) && scalar_of(pad->operand(2)) != 0.0) || !pad->operands[1]->is_known() ||
        !is_float(pad->result()->type) || convolution.transposed ||
        window.auto_pad != op::AutoPad::none || window.ceil_mode) {
        return nullptr;
    }
    const std::vector<int64_t>& pads = pad->operands[1]->literal->cells;
    const int64_t rank = pad->result()->rank();
    for (int64_t index = 0; index < 2 * rank; ++index) {
        const int64_t axis = index % rank;
        op::PerAxis& side = index < rank ? window.pads_before : window.pads_after;
        if (pads[index] < 0 || pads[index] > (axis < 2 ? 0 : INT32_MAX - side[axis - 2])) {
            return nullptr;
        }
        if (axis >= 2) {
            side[axis - 2] += static_cast<int32_t>(pads[index]);
        }
    }
    Values operands = node.operands;
    operands[0] = pad->operands[0];
    rewriter.absorb(*pad);
    return rewriter.add(convolution, operands);
}

Value* simplify_node(Rewriter& rewriter, const Node& node) {
    if (node.as<op::Transpose>()) {
        return simplify_transpose(rewriter, node);
    }
    if (node.as<op::Reshape>()) {
        return simplify_reshape(rewriter, node);
    }
    if (node.as<op::Elementwise>()) {
        return simplify_elementwise(rewriter, node);
    }
    if (node.as<op::Convolution>()) {
        return fold_padding(rewriter, node);
    }
    const bool changes_nothing = (node.as<op::Expand>() && keeps_shape(node)) ||
                                 (node.as<op::Concat>() && node.operands.size() == 1);
    return changes_nothing ? node.operands[0] : nullptr;
}

}  // namespace

size_t simplify(Graph& graph) {
    return Rewriter::apply_rule(graph, simplify_node);
}

}  // namespace vnpu::graph
