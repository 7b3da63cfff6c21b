// SPDX-License-Identifier: MIT
// Recognises scaled dot-product attention, with its masks and shared heads.
#include <cmath>

#include "graph/passes/extents.h"
#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"

namespace vnpu::graph {
namespace {

constexpr int max_links = 3;

// A factor of the query or the key may wait until after their product only if it is about 1.
constexpr double max_moved_factor = 1024;

const Node* plain_matmul(const Value* value) {
    const Node* node = produced_by<op::MatMul>(value);
    return node && node->operands.size() == 2 &&
                   epilogue_of(node)->activation.function == VNPU_FN_IDENTITY &&
                   is_narrow_float(node->operands[0]->type) &&
                   value->type == node->operands[0]->type &&
                   !produced_by<op::PackMatrix>(node->operands[1]) &&
                   !produced_by<op::PackBlocks>(node->operands[1])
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

// scores = (kept ? product * scale : 0) + mask
struct Scores {
    const Node* product;
    double scale;
    Value* mask;
    Value* kept;
};

// Turns `scores` into Where(condition, scores, filler), or into that with its choices swapped.
void replace_some(Rewriter& rewriter, Scores& scores, const Node& select, size_t position) {
    Values choices = select.operands;
    choices[position] = scores.mask ? scores.mask : rewriter.scalar(VNPU_TYPE_F32, 0);
    scores.mask = rewriter.add(op::Elementwise{VNPU_FN_SELECT, VNPU_TYPE_F32}, choices);
    Value* kept = position == 1 ? rewriter.cast(choices[0], VNPU_TYPE_BOOL)
                                : rewriter.apply(VNPU_FN_NOT, choices[0]);
    scores.kept = scores.kept ? rewriter.apply(VNPU_FN_BIT_AND, scores.kept, kept) : kept;
}

Scaled strip_moderate_factors(Value* value) {
    const Scaled scaled = strip_factors(value);
    const double size = std::abs(scaled.factor);
    return size <= max_moved_factor && size >= 1 / max_moved_factor ? scaled : Scaled{value, 1};
}

std::optional<Scores> match_scores(Rewriter& rewriter, Value* value, int links = max_links) {
    if (!rewriter.used_once(value)) {
        return std::nullopt;
    }
    const Scaled scaled = strip_factors(value);
    if (const Node* product = plain_matmul(scaled.source)) {
        return rewriter.used_once(scaled.source) ? std::optional(Scores{product, scaled.factor})
                                                 : std::nullopt;
    }
    if (links == 0) {
        return std::nullopt;
    }
    if (const Node* sum = produced_by_function(value, VNPU_FN_ADD)) {
        return in_either_order(*sum, [&](Value* inner, Value* mask) {
            std::optional<Scores> scores = match_scores(rewriter, inner, links - 1);
            if (scores) {
                mask = rewriter.as_float(mask);
                scores->mask = scores->mask
                                   ? rewriter.apply(VNPU_FN_ADD, rewriter.widen(scores->mask), mask)
                                   : mask;
            }
            return scores;
        });
    }
    const Node* select = produced_by_function(value, VNPU_FN_SELECT);
    for (size_t kept = 1; select && kept <= 2; ++kept) {
        if (!scalar_of(select->operands[3 - kept])) {
            continue;
        }
        std::optional<Scores> scores = match_scores(rewriter, select->operands[kept], links - 1);
        if (scores) {
            replace_some(rewriter, *scores, *select, kept);
        }
        return scores;
    }
    return std::nullopt;
}

// The keys or values from before their heads were repeated for a group of query heads, or null.
Value* before_repetition(Rewriter& rewriter, Value* x) {
    const Node* reshape = produced_by<op::Reshape>(x);
    const Node* expand = reshape ? produced_by<op::Expand>(reshape->operands[0]) : nullptr;
    if (!expand || x->rank() != 4) {
        return nullptr;
    }
    Value* source = expand->operands[0];
    Value* target = expand->operands[1];
    const Value* copies = expand->result();
    if (source->rank() != 5 || source->shape[2] != 1 || source->shape[1] < 1 ||
        target->shape != Dims{5} || !same_extent(x, 0, copies, 0) ||
        !same_extent(x, 3, copies, 4)) {
        return nullptr;
    }
    const bool heads_merge = copies->shape[1] > 0 && copies->shape[2] > 0 &&
                             x->shape[1] == copies->shape[1] * copies->shape[2];
    if (!heads_merge && !same_extent(x, 2, copies, 3)) {
        return nullptr;
    }
    // The expansion stays, as a view, for whatever it does to the other axes.
    Value* once = rewriter.concat(
        {rewriter.slice(target, 0, 0, 2), rewriter.integers({1}), rewriter.slice(target, 0, 3, 5)});
    return rewriter.squeeze(rewriter.expand(source, once), {2});
}

Value* untransposed(Rewriter& rewriter, Value* x) {
    const Node* transpose = produced_by<op::Transpose>(x);
    return transpose && transpose->as<op::Transpose>()->order == Dims{0, 1, 3, 2}
               ? transpose->operands[0]
               : rewriter.swap_axes(x, -1, -2);
}

Value* fuse_attention_node(Rewriter& rewriter, const Node& node) {
    const int64_t rank = node.result()->rank();
    if (!plain_matmul(node.result()) || (rank != 3 && rank != 4)) {
        return nullptr;
    }
    Value* guarded = without_nan(node.operands[0]);
    const Node* softmax = produced_by<op::Softmax>(guarded ? guarded : node.operands[0]);
    const op::Softmax* shares = softmax ? softmax->as<op::Softmax>() : nullptr;
    if (!shares || !rewriter.used_once(node.operands[0]) || shares->log || shares->zero_masked ||
        softmax->result()->rank() != rank || normalize_axes(shares->axes, rank) != Dims{rank - 1}) {
        return nullptr;
    }
    const std::optional<Scores> scores = match_scores(rewriter, softmax->operands[0]);
    // The softmax would scale the mask too.
    if (!scores || (scores->mask && shares->scale != 1)) {
        return nullptr;
    }
    const Scaled query = strip_moderate_factors(scores->product->operands[0]);
    const Scaled key = strip_moderate_factors(scores->product->operands[1]);
    const auto scale =
        static_cast<float>(scores->scale * query.factor * key.factor * shares->scale);
    if (query.source->rank() != rank || key.source->rank() != rank ||
        node.operands[1]->rank() != rank || !std::isnormal(scale) ||
        !may_equal(key.source->shape.back(), softmax->result()->shape.back())) {
        return nullptr;
    }

    Values operands{query.source, untransposed(rewriter, key.source), node.operands[1],
                    scores->mask, scores->kept};
    Value* shared_key = before_repetition(rewriter, operands[1]);
    Value* shared_value = shared_key ? before_repetition(rewriter, operands[2]) : nullptr;
    if (shared_value && shared_key->shape[1] == shared_value->shape[1] &&
        query.source->shape[1] > 1) {
        operands[1] = shared_key;
        operands[2] = shared_value;
    }
    // With three axes, the first counts as the heads of one batch.
    for (size_t index = 0; rank == 3 && index < 3; ++index) {
        operands[index] = rewriter.unsqueeze(operands[index], {0});
    }
    rewriter.absorb(*softmax);
    rewriter.absorb(*scores->product);
    Value* fused =
        rewriter.add(op::Attention{.scale = scale, .zero_nan = guarded != nullptr}, operands);
    return rank == 3 ? rewriter.squeeze(fused, {0}) : fused;
}

}  // namespace

size_t fuse_attention(Graph& graph) {
    return Rewriter::apply_rule(graph, fuse_attention_node);
}

}  // namespace vnpu::graph
