// SPDX-License-Identifier: MIT
#include "graph/passes/extents.h"

#include <optional>

#include "graph/operations/views.h"

namespace vnpu::graph {
namespace {

// Exporters' idioms are shallow, and a bound keeps the passes linear.
constexpr int max_steps = 24;

// A number, or else the extent of `value` along `axis`.
struct Extent {
    bool operator==(const Extent&) const = default;

    const Value* value;
    int64_t axis_or_number;
};

class Search {
public:
    Extent of_axis(const Value* value, int64_t axis) {
        if (value->shape[axis] != dynamic) {
            return {nullptr, value->shape[axis]};
        }
        std::optional<Extent> source;
        if (value->producer && ++steps_ <= max_steps) {
            source = through(*value->producer, axis);
        }
        return source.value_or(Extent{value, axis});
    }

private:
    std::optional<Extent> through(const Node& node, int64_t axis) {
        const Value* x = node.operand(0);
        if (const auto* transpose = node.as<op::Transpose>()) {
            return of_axis(x, transpose->order[axis]);
        }
        if (node.as<op::Unsqueeze>() && node.operands[1]->is_known()) {
            const uint32_t added =
                axis_mask(node.operands[1]->literal->cells, node.result()->rank());
            return of_axis(x, axis - __builtin_popcount(added & ((1U << axis) - 1)));
        }
        if (node.as<op::Reshape>()) {
            return of_element(node.operands[1], axis);
        }
        if (!node.as<op::Expand>() || x->rank() != node.result()->rank() ||
            node.operands[1]->shape != Dims{x->rank()}) {
            return std::nullopt;
        }
        const Extent own = of_axis(x, axis);
        const std::optional<Extent> target = of_element(node.operands[1], axis);
        return target == own || target == Extent{nullptr, 1} ? std::optional(own) : std::nullopt;
    }

    // Element `index` of a list of extents, or of a single one.
    std::optional<Extent> of_element(const Value* list, int64_t index) {
        if (list->literal && list->literal->cells[index] > 0) {
            return Extent{nullptr, list->literal->cells[index]};
        }
        if (!list->producer || !list->literal || list->rank() > 1 || ++steps_ > max_steps) {
            return std::nullopt;
        }
        const Node& node = *list->producer;
        const Value* x = node.operands[0];
        if (node.as<op::Shape>()) {
            return of_axis(x, index);
        }
        if (node.as<op::Reshape>() || node.as<op::Squeeze>() || node.as<op::Unsqueeze>()) {
            return of_element(x, index);
        }
        if (node.as<op::Slice>() && list->rank() == 1) {
            const std::vector<const Facts*> facts(node.operands.begin(), node.operands.end());
            const SliceGeometry slice = slice_geometry(Operands(facts));
            return of_element(x, slice.starts[0] + index * slice.steps[0]);
        }
        if (node.as<op::Gather>() && x->rank() == 1) {
            const int64_t chosen = node.operands[1]->literal->cells[index];
            return of_element(x, chosen < 0 ? chosen + x->shape[0] : chosen);
        }
        if (node.as<op::Concat>()) {
            for (const Value* part : node.operands) {
                if (index < part->shape[0]) {
                    return of_element(part, index);
                }
                index -= part->shape[0];
            }
        }
        return std::nullopt;
    }

    int steps_ = 0;
};

}  // namespace

bool same_extent(const Value* a, int64_t a_axis, const Value* b, int64_t b_axis) {
    return Search().of_axis(a, a_axis) == Search().of_axis(b, b_axis);
}

bool same_extents(const Value* a, const Value* b, const Dims& order) {
    if (a->rank() != b->rank() || a->shape.contains(0) || b->shape.contains(0)) {
        return false;
    }
    int64_t unproven = 0;
    for (int64_t axis = 0; axis < a->rank(); ++axis) {
        unproven += !same_extent(a, axis, b, order[axis]);
    }
    return unproven <= 1;
}

}  // namespace vnpu::graph
