// SPDX-License-Identifier: MIT
// Recognises rotary position embedding.
#include "graph/operations/views.h"
#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"

namespace vnpu::graph {
namespace {

constexpr int max_rotary_links = 6;

bool joins_two_on_last_axis(const Node* concat) {
    return concat && concat->operands.size() == 2 &&
           normalize_axis(concat->as<op::Concat>()->axis, concat->result()->rank()) ==
               concat->result()->rank() - 1;
}

// Whether `value` is half number `half` of the last axis of `x`.
bool is_half_of(const Value* value, const Value* x, int64_t half) {
    const Node* slice = produced_by<op::Slice>(value);
    if (!slice || slice->operands[0] != x || !slice->operand(3) ||
        slice->operands[3]->shape != Dims{1} ||
        !std::all_of(slice->operands.begin() + 1, slice->operands.end(),
                     [](const Value* bound) { return bound->is_known(); })) {
        return false;
    }
    const std::vector<const Facts*> facts(slice->operands.begin(), slice->operands.end());
    const SliceGeometry geometry = slice_geometry(Operands(facts));
    const int64_t length = geometry.shape.back();
    return length > 0 && 2 * length == x->shape.back() && geometry.starts.back() == half * length &&
           geometry.steps.back() == 1;
}

// Whether the two halves of the last axis are equal, as in tables made from Concat(angles, angles).
bool repeats_its_half(Value* value) {
    for (int link = 0; link < max_rotary_links; ++link) {
        const Node* node = strip_factors(value).source->producer;
        if (!node) {
            return false;
        }
        if (node->as<op::Concat>()) {
            return joins_two_on_last_axis(node) && node->operands[0] == node->operands[1];
        }
        const bool by_element =
            node->as<op::Cast>() || (node->as<op::Elementwise>() && node->operands.size() == 1);
        if (!by_element && !(node->as<op::Unsqueeze>() && node->result()->shape.back() > 1)) {
            return false;
        }
        value = node->operands[0];
    }
    return false;
}

// Whether `value` is Concat(-second half of x, first half of x).
bool is_rotated(const Value* value, const Value* x) {
    const Node* concat = produced_by<op::Concat>(value);
    const Node* negation = joins_two_on_last_axis(concat)
                               ? produced_by_function(concat->operands[0], VNPU_FN_NEG)
                               : nullptr;
    return negation && is_half_of(negation->operands[0], x, 1) &&
           is_half_of(concat->operands[1], x, 0);
}

// x * cos + rotated(x) * sin
Value* fuse_rope_node(Rewriter& rewriter, const Node& node) {
    if (!is_function(node, VNPU_FN_ADD) || !is_narrow_float(node.result()->type)) {
        return nullptr;
    }
    return in_either_order(node, [&](Value* first, Value* second) -> Value* {
        const Node* straight = produced_by_function(first, VNPU_FN_MUL);
        const Node* turned = produced_by_function(second, VNPU_FN_MUL);
        if (!straight || !turned) {
            return nullptr;
        }
        return in_either_order(*straight, [&](Value* x, Value* cos) {
            return in_either_order(*turned, [&](Value* rotated, Value* sin) -> Value* {
                const auto is_table = [&](Value* table) {
                    return repeats_its_half(table) && table->shape.back() == x->shape.back();
                };
                if (!is_rotated(rotated, x) || x->rank() != node.result()->rank() ||
                    !is_table(cos) || !is_table(sin)) {
                    return nullptr;
                }
                const int64_t pairs = x->shape.back() / 2;
                rewriter.absorb(*rotated->producer);
                return rewriter.add(op::Rope{}, {x, rewriter.slice(cos, -1, 0, pairs),
                                                 rewriter.slice(sin, -1, 0, pairs)});
            });
        });
    });
}

}  // namespace

size_t fuse_rotary_embeddings(Graph& graph) {
    return Rewriter::apply_rule(graph, fuse_rope_node);
}

}  // namespace vnpu::graph
