// SPDX-License-Identifier: MIT
// Puts constant weights into the layout, and the precision, that the device multiplies fastest.
#include "graph/operations/packing.h"
#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"

namespace vnpu::graph {

size_t pack_weights(Graph& graph, DataType precision) {
    return Rewriter::apply_rule(graph, [precision](Rewriter& rewriter, const Node& node) -> Value* {
        if (!epilogue_of(&node)) {
            return nullptr;
        }
        Values operands = node.operands;
        Value*& weights = operands[product::weights];
        // Weights that a saved model has packed already are packed anew in the precision asked for.
        Value* unpacked = before_packing(weights);
        if (produced_by<op::PackBlocks>(weights) ||
            (unpacked != weights && precision == VNPU_TYPE_NONE)) {
            return nullptr;
        }
        weights = unpacked;
        if (!weights->is_constant || node.result()->is_constant ||
            !(is_narrow_float(weights->type) || is_byte(weights->type)) ||
            element_count(weights->shape) <= 0) {
            return nullptr;
        }

        const DataType type = weights->type == VNPU_TYPE_F32 ? precision : VNPU_TYPE_NONE;
        if (const auto* convolution = node.as<op::Convolution>()) {
            weights = rewriter.add(packing_for(*convolution, type), {weights});
        } else if (weights->rank() == 2) {
            weights = rewriter.add(op::PackMatrix{type}, {weights});
        } else {
            return nullptr;
        }
        return rewriter.add_like(node, operands);
    });
}

}  // namespace vnpu::graph
