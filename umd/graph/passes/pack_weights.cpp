// SPDX-License-Identifier: MIT
// Puts constant weights into the layout, and the precision, that the device multiplies fastest.
#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"

namespace vnpu::graph {

size_t pack_weights(Graph& graph, DataType precision) {
    return Rewriter::apply_rule(graph, [precision](Rewriter& rewriter, const Node& node) -> Value* {
        if (node.op != Op::matmul && node.op != Op::convolution) {
            return nullptr;
        }
        Values operands = node.operands;
        Value*& weights = operands[product::weights];
        // Weights that a saved model has packed already are packed anew in the precision asked for.
        const Node* packed = weights->producer;
        if (packed && (packed->op == Op::pack_matrix || packed->op == Op::pack_filter)) {
            if (precision == VNPU_TYPE_NONE || packed->attributes.mode != 0) {
                return nullptr;
            }
            weights = packed->operands[0];
        }
        if (!weights->is_constant || node.result()->is_constant ||
            !(is_narrow_float(weights->type) || is_byte(weights->type)) ||
            element_count(weights->shape) <= 0) {
            return nullptr;
        }

        const DataType type = weights->type == VNPU_TYPE_F32 ? precision : VNPU_TYPE_NONE;
        if (node.op == Op::convolution) {
            weights = rewriter.add(Op::pack_filter, {weights},
                                   {.flags = node.attributes.flags,
                                    .type = type,
                                    .count = node.attributes.count,
                                    .window = {.steps = node.attributes.window.steps,
                                               .dilations = node.attributes.window.dilations}});
        } else if (weights->rank() == 2) {
            weights = rewriter.add(Op::pack_matrix, {weights}, {.type = type});
        } else {
            return nullptr;
        }
        return rewriter.add(node.op, operands, node.attributes);
    });
}

}  // namespace vnpu::graph
