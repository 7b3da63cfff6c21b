// SPDX-License-Identifier: MIT
// Recognises scaled dot-product attention, with its masks and shared heads, and rotary embedding.
#include <cmath>

#include "graph/ir/geometry.h"
#include "graph/passes/extents.h"
#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"

namespace vnpu::graph {
namespace {

constexpr int max_links = 6;

// Adding this or less to a score leaves nothing of the score in F32, just as replacing it does.
constexpr double hiding_score = -1e30;

const Node* plain_matmul(const Value* value) {
    const Node* node = produced_by(value, Op::matmul);
    return node && node->operands.size() == 2 &&
                   node->attributes.activation.function == VNPU_FN_IDENTITY &&
                   is_narrow_float(node->operands[0]->type) &&
                   !produced_by(node->operands[1], Op::pack_matrix)
               ? node
               : nullptr;
}

// The p of Where(IsNaN(p), 0, p), or null.
Value* without_nan(const Value* value) {
    const Node* select = produced_by_function(value, VNPU_FN_SELECT);
    const Node* test = select ? produced_by_function(select->operands[0], VNPU_FN_IS_NAN) : nullptr;
    const bool matches =
        test && test->operands[0] == select->operands[2] && scalar_of(select->operands[1]) == 0.0;
    return matches ? test->operands[0] : nullptr;
}

// scores = product * scale + mask
struct Scores {
    const Node* product;
    double scale;
    Value* mask;
};

std::optional<Scores> match_scores(Rewriter& rewriter, Value* value, int links = max_links / 2) {
    if (!rewriter.used_once(value))
        return std::nullopt;
    const Scaled scaled = strip_factors(value);
    if (const Node* product = plain_matmul(scaled.source))
        return rewriter.used_once(scaled.source) ? std::optional(Scores{product, scaled.factor})
                                                 : std::nullopt;
    if (links == 0)
        return std::nullopt;
    if (const Node* sum = produced_by_function(value, VNPU_FN_ADD)) {
        return in_either_order(*sum, [&](Value* inner, Value* mask) {
            std::optional<Scores> scores = match_scores(rewriter, inner, links - 1);
            if (scores)
                scores->mask =
                    scores->mask ? rewriter.apply(VNPU_FN_ADD, scores->mask, mask) : mask;
            return scores;
        });
    }
    const Node* select = produced_by_function(value, VNPU_FN_SELECT);
    for (size_t kept = 1; select && kept <= 2; ++kept) {
        if (!(scalar_of(select->operands[3 - kept]).value_or(0) <= hiding_score))
            continue;
        std::optional<Scores> scores = match_scores(rewriter, select->operands[kept], links - 1);
        if (scores) {
            Values choices = select->operands;
            choices[kept] = scores->mask ? scores->mask : rewriter.scalar(value->type, 0);
            scores->mask = rewriter.add(Op::elementwise, choices, select->attributes);
        }
        return scores;
    }
    return std::nullopt;
}

// The keys or values from before their heads were repeated for a group of query heads, or null.
Value* before_repetition(Rewriter& rewriter, Value* x) {
    const Node* reshape = produced_by(x, Op::reshape);
    const Node* expand = reshape ? produced_by(reshape->operands[0], Op::expand) : nullptr;
    if (!expand || x->rank() != 4)
        return nullptr;
    Value* source = expand->operands[0];
    Value* target = expand->operands[1];
    const Value* copies = expand->result();
    if (source->rank() != 5 || source->shape[2] != 1 || source->shape[1] < 1 ||
        target->shape != Dims{5} || !same_extent(x, 0, copies, 0) || !same_extent(x, 3, copies, 4))
        return nullptr;
    const bool heads_merge = copies->shape[1] > 0 && copies->shape[2] > 0 &&
                             x->shape[1] == copies->shape[1] * copies->shape[2];
    if (!heads_merge && !same_extent(x, 2, copies, 3))
        return nullptr;
    // The expansion stays, as a view, for whatever it does to the other axes.
    Value* once = rewriter.concat(
        {rewriter.slice(target, 0, 0, 2), rewriter.integers({1}), rewriter.slice(target, 0, 3, 5)});
    return rewriter.squeeze(rewriter.expand(source, once), {2});
}

Value* untransposed(Rewriter& rewriter, Value* x) {
    const Node* transpose = produced_by(x, Op::transpose);
    return transpose && transpose->attributes.axes == Dims{0, 1, 3, 2}
               ? transpose->operands[0]
               : rewriter.swap_axes(x, -1, -2);
}

Value* fuse_attention_node(Rewriter& rewriter, const Node& node) {
    const int64_t rank = node.result()->rank();
    if (!plain_matmul(node.result()) || (rank != 3 && rank != 4))
        return nullptr;
    Value* guarded = without_nan(node.operands[0]);
    const Node* softmax = produced_by(guarded ? guarded : node.operands[0], Op::softmax);
    if (!softmax || !rewriter.used_once(node.operands[0]) || softmax->operands.size() != 1 ||
        softmax->attributes.flags != 0 || softmax->attributes.axes != Dims{rank - 1} ||
        softmax->result()->rank() != rank)
        return nullptr;
    const std::optional<Scores> scores = match_scores(rewriter, softmax->operands[0]);
    if (!scores)
        return nullptr;
    const Scaled query = strip_factors(scores->product->operands[0]);
    const Scaled key = strip_factors(scores->product->operands[1]);
    const auto scale =
        static_cast<float>(scores->scale * query.factor * key.factor * softmax->attributes.alpha);
    if (query.source->rank() != rank || key.source->rank() != rank ||
        node.operands[1]->rank() != rank || !std::isnormal(scale) ||
        !may_equal(key.source->shape.back(), softmax->result()->shape.back()))
        return nullptr;

    Values operands{query.source, untransposed(rewriter, key.source), node.operands[1],
                    scores->mask};
    Value* shared_key = before_repetition(rewriter, operands[1]);
    Value* shared_value = shared_key ? before_repetition(rewriter, operands[2]) : nullptr;
    if (shared_value && shared_key->shape[1] == shared_value->shape[1] &&
        query.source->shape[1] > 1) {
        operands[1] = shared_key;
        operands[2] = shared_value;
    }
    // With three axes, the first counts as the heads of one batch.
    for (size_t index = 0; rank == 3 && index < 3; ++index)
        operands[index] = rewriter.unsqueeze(operands[index], {0});
    rewriter.absorb(*softmax);
    rewriter.absorb(*scores->product);
    Value* fused =
        rewriter.add(Op::attention, operands,
                     {.flags = guarded ? VNPU_ATTENTION_ZERO_MASKED : 0, .alpha = scale});
    return rank == 3 ? rewriter.squeeze(fused, {0}) : fused;
}

bool joins_two_on_last_axis(const Node* concat) {
    return concat && concat->operands.size() == 2 &&
           normalize_axis(concat->attributes.axis, concat->result()->rank()) ==
               concat->result()->rank() - 1;
}

// Whether `value` is half number `half` of the last axis of `x`.
bool is_half_of(const Value* value, const Value* x, int64_t half) {
    const Node* slice = produced_by(value, Op::slice);
    if (!slice || slice->operands[0] != x || !slice->operand(3) ||
        slice->operands[3]->shape != Dims{1} ||
        !std::all_of(slice->operands.begin() + 1, slice->operands.end(),
                     [](const Value* bound) { return bound->is_known(); }))
        return false;
    const std::vector<const Facts*> facts(slice->operands.begin(), slice->operands.end());
    const SliceGeometry geometry = slice_geometry(Operands(facts));
    const int64_t length = geometry.shape.back();
    return length > 0 && 2 * length == x->shape.back() && geometry.starts.back() == half * length &&
           geometry.steps.back() == 1;
}

// Whether the two halves of the last axis are equal, as in tables made from Concat(angles, angles).
bool repeats_its_half(Value* value) {
    for (int link = 0; link < max_links; ++link) {
        const Node* node = strip_factors(value).source->producer;
        if (!node)
            return false;
        if (node->op == Op::concat)
            return joins_two_on_last_axis(node) && node->operands[0] == node->operands[1];
        const bool by_element =
            node->op == Op::cast || (node->op == Op::elementwise && node->operands.size() == 1);
        if (!by_element && !(node->op == Op::unsqueeze && node->result()->shape.back() > 1))
            return false;
        value = node->operands[0];
    }
    return false;
}

// Whether `value` is Concat(-second half of x, first half of x).
bool is_rotated(const Value* value, const Value* x) {
    const Node* concat = produced_by(value, Op::concat);
    const Node* negation = joins_two_on_last_axis(concat)
                               ? produced_by_function(concat->operands[0], VNPU_FN_NEG)
                               : nullptr;
    return negation && is_half_of(negation->operands[0], x, 1) &&
           is_half_of(concat->operands[1], x, 0);
}

// x * cos + rotated(x) * sin
Value* fuse_rope_node(Rewriter& rewriter, const Node& node) {
    if (!is_function(node, VNPU_FN_ADD) || !is_narrow_float(node.result()->type))
        return nullptr;
    return in_either_order(node, [&](Value* first, Value* second) -> Value* {
        const Node* straight = produced_by_function(first, VNPU_FN_MUL);
        const Node* turned = produced_by_function(second, VNPU_FN_MUL);
        if (!straight || !turned)
            return nullptr;
        return in_either_order(*straight, [&](Value* x, Value* cos) {
            return in_either_order(*turned, [&](Value* rotated, Value* sin) -> Value* {
                const auto is_table = [&](Value* table) {
                    return repeats_its_half(table) && table->shape.back() == x->shape.back();
                };
                if (!is_rotated(rotated, x) || x->rank() != node.result()->rank() ||
                    !is_table(cos) || !is_table(sin))
                    return nullptr;
                const int64_t pairs = x->shape.back() / 2;
                rewriter.absorb(*rotated->producer);
                return rewriter.add(Op::rope, {x, rewriter.slice(cos, -1, 0, pairs),
                                               rewriter.slice(sin, -1, 0, pairs)});
            });
        });
    });
}

}  // namespace

size_t fuse_attention(Graph& graph) {
    return Rewriter::apply_rule(graph, fuse_attention_node);
}

size_t fuse_rotary_embeddings(Graph& graph) {
    return Rewriter::apply_rule(graph, fuse_rope_node);
}

}  // namespace vnpu::graph
