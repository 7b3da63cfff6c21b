// SPDX-License-Identifier: MIT
// Keeps in F32 an F16 value that only passes from one piece of arithmetic to the next, as ONNX
// Runtime does. The device computes in F32 anyway, and rounding a sum such as 1.00009 loses it.
#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"

namespace vnpu::graph {
namespace {

bool is_half_arithmetic(const Node& node) {
    const Value* result = node.result();
    if (result->type != VNPU_TYPE_F16 || result->is_constant) {
        return false;
    }
    if (const auto* elementwise = node.as<op::Elementwise>()) {
        const bool tests_a_half =
            elementwise->function == VNPU_FN_SELECT && node.operands[0]->type == VNPU_TYPE_F16;
        return !has_jumps(elementwise->function) && !tests_a_half;
    }
    const auto* reduce = node.as<op::Reduce>();
    return (reduce && reduce->function < VNPU_ROW_ARGMAX) || node.as<op::Softmax>() ||
           node.as<op::MatMul>();
}

// A node with no F16 operand holds a conversion that the model asks for.
bool may_widen(const Node& node) {
    return is_half_arithmetic(node) &&
           std::any_of(node.operands.begin(), node.operands.end(), [](const Value* operand) {
               return operand && operand->type == VNPU_TYPE_F16;
           });
}

class Widener {
public:
    explicit Widener(const Graph& graph) : must_round_(graph.values.size()) {}

    // Walks backwards, so it meets a node after all its users and before its operands change.
    size_t widen(const Block& block) {
        keep(block.results);
        size_t changes = 0;
        for (auto next = block.nodes.rbegin(); next != block.nodes.rend(); ++next) {
            Node& node = **next;
            for (const Block& body : node.bodies) {
                changes += widen(body);
            }
            if (!is_half_arithmetic(node)) {
                keep(node.operands);
                continue;
            }
            const bool widens = may_widen(node) && !must_round_[node.result()->id];
            node.result()->type = widens ? VNPU_TYPE_F32 : VNPU_TYPE_F16;
            node.operation = with_type(node, node.result()->type);
            changes += widens;
        }
        return changes;
    }

private:
    void keep(const Values& values) {
        for (const Value* value : values) {
            if (value) {
                must_round_[value->id] = true;
            }
        }
    }

    std::vector<bool> must_round_;
};

}  // namespace

size_t widen_intermediates(Graph& graph) {
    return Widener(graph).widen(graph.main);
}

}  // namespace vnpu::graph
