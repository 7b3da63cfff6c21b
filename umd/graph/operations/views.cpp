// SPDX-License-Identifier: MIT
// Shapes, and operations that change only how the same elements are seen.
#include "graph/operations/views.h"

#include <numeric>
#include <optional>

#include "graph/operations/definition.h"

namespace vnpu::graph {
namespace {

struct Shape : Definition<op::Shape> {
    using Definition::Definition;
    static constexpr Traits traits{.evaluation = Evaluation::from_shapes, .only_moves = true};

    void infer(const Operands& in, std::span<Facts> out) const override {
        out[0] = {VNPU_TYPE_I64, {in[0].rank()}};
    }

    bool evaluate(const Operands& in, Literal& out) const override {
        std::replace_copy(in[0].shape.begin(), in[0].shape.end(), out.cells.begin(), dynamic,
                          unknown_element);
        return true;
    }
};

struct Iota : Definition<op::Iota> {
    using Definition::Definition;
    static constexpr Traits traits{.evaluation = Evaluation::from_values};

    void infer(const Operands& in, std::span<Facts> out) const override {
        out[0] = {VNPU_TYPE_I64, {count_operand(in[0], "count")}};
    }

    bool evaluate(const Operands& /*in*/, Literal& out) const override {
        std::iota(out.cells.begin(), out.cells.end(), 0);
        return true;
    }

    void lower(Lowering& to) const override {
        const Tensor one = to.emitter.scalar(VNPU_TYPE_I64, 1);
        const Tensor& out = to.dense_result();
        to.launch(vnpu_op_scan, {.function = VNPU_ROW_CUMSUM,
                                 .out = Argument(out),
                                 .in = Argument(one.broadcast_to(out.shape)),
                                 .flags = VNPU_SCAN_EXCLUSIVE});
    }
};

struct View {
    Dims strides;
    int64_t offset = 0;  // in elements
};

// NumPy's test for whether a reshape can keep its memory: each run of old axes that is merged or
// split must be contiguous.
std::optional<View> reshaped(const Dims& shape, const Dims& strides, const Dims& target) {
    View view{dense_strides(target)};
    if (target.contains(0)) {
        return view;
    }
    int64_t old_axis = shape.size() - 1;
    int64_t remaining = 1;  // of the current run
    int64_t stride = 1;
    for (int64_t axis = target.size() - 1; axis >= 0; --axis) {
        while (remaining % target[axis] != 0) {
            if (remaining == 1) {
                stride = strides[old_axis];
            } else if (shape[old_axis] != 1 && strides[old_axis] != stride * remaining) {
                return std::nullopt;
            }
            remaining *= shape[old_axis--];
        }
        view.strides[axis] = stride;
        stride *= target[axis];
        remaining /= target[axis];
    }
    return view;
}

template <typename Declared>
struct ViewDefinition : Definition<Declared> {
    using Definition<Declared>::Definition;
    static constexpr Traits traits{.evaluation = Evaluation::moving_first,
                                   .is_view = true,
                                   .only_moves = true,
                                   .lowers_empty = true};

    virtual Dims shape_rule(const Operands& in) const = 0;

    // Where the elements lie in an operand with these strides. Empty if it must be made dense.
    virtual std::optional<View> find(const Operands& in, const Dims& strides,
                                     const Dims& shape) const {
        return reshaped(in[0].shape, strides, shape);
    }

    void infer(const Operands& in, std::span<Facts> out) const final {
        out[0] = {in[0].type, shape_rule(in)};
    }

    bool evaluate(const Operands& in, Literal& out) const final {
        const View view = *find(in, dense_strides(in[0].shape), out.shape);
        for (int64_t i = 0; i < out.size(); ++i) {
            out.cells[i] = in[0].literal->cells[view.offset + locate(i, out.shape, view.strides)];
        }
        return true;
    }

    void lower(Lowering& to) const final {
        const Tensor& x = to.in(0);
        Tensor& out = *to.results[0];
        const std::optional<View> view = find(to.facts, x.strides, out.shape);
        if (!view) {
            // The copy is the reshaped tensor, seen in the operand's shape.
            const Tensor& dense = to.dense_result();
            return to.emitter.copy(
                {{dense.type, x.shape}, true, dense.memory, dense_strides(x.shape)}, x);
        }
        out.memory = x.memory;
        out.memory.address += view->offset * vnpu_data_type_size(out.type);
        out.strides = view->strides;
        out.on_device = true;
    }
};

struct Reshape : ViewDefinition<op::Reshape> {
    using ViewDefinition::ViewDefinition;

    Dims shape_rule(const Operands& in) const override {
        const int64_t rank = list_length(in[1], "extents");
        if (!in[1].literal) {
            return all_dynamic(rank);
        }
        Dims shape;
        Dims given;  // without the one to infer, and without copies of the input's
        Dims rest = in[0].shape;
        int64_t inferred = -1;
        for (const int64_t extent : in.integers(1)) {
            const int64_t axis = shape.size();
            if (extent == 0 && !allow_zero && axis < in[0].rank()) {
                shape.push_back(std::exchange(rest[axis], 1));
            } else if (extent == -1 && inferred < 0) {
                inferred = axis;
                shape.push_back(dynamic);
            } else if (extent >= 0 || extent == unknown_element) {
                shape.push_back(std::max(extent, dynamic));
                given.push_back(shape.back());
            } else {
                invalid("the new shape has the extent {} on axis {}", extent, axis);
            }
        }
        const int64_t have = element_count(rest);
        const int64_t want = element_count(given);
        if (inferred >= 0 && have != dynamic && want > 0) {
            shape[inferred] = have / want;
        }
        if ((inferred >= 0 && want == 0) ||
            !may_equal(element_count(shape), element_count(in[0].shape))) {
            invalid("{} cannot be reshaped to {}", describe(in[0]), describe(in.integers(1)));
        }
        return shape;
    }
};

struct Squeeze : ViewDefinition<op::Squeeze> {
    using ViewDefinition::ViewDefinition;

    Dims shape_rule(const Operands& in) const override {
        const int64_t count = list_length(in[1], "axes");
        if (count > in[0].rank()) {
            invalid("{} axes cannot be removed from {}", count, describe(in[0]));
        }
        if (!in[1].is_known()) {
            return all_dynamic(in[0].rank() - count);
        }
        const uint32_t mask = axis_mask(in.integers(1), in[0].rank());
        Dims shape;
        for (int64_t axis = 0; axis < in[0].rank(); ++axis) {
            if (!(mask >> axis & 1)) {
                shape.push_back(in[0].shape[axis]);
            } else if (!may_equal(in[0].shape[axis], 1)) {
                invalid("axis {} of {} cannot be removed: its extent is not 1", axis,
                        describe(in[0]));
            }
        }
        return shape;
    }
};

struct Unsqueeze : ViewDefinition<op::Unsqueeze> {
    using ViewDefinition::ViewDefinition;

    Dims shape_rule(const Operands& in) const override {
        Dims shape = all_dynamic(in[0].rank() + list_length(in[1], "axes"));
        if (!in[1].is_known()) {
            return shape;
        }
        const uint32_t mask = axis_mask(in.integers(1), shape.size());
        for (int64_t axis = 0, next = 0; axis < shape.size(); ++axis) {
            shape[axis] = mask >> axis & 1 ? 1 : in[0].shape[next++];
        }
        return shape;
    }
};

struct Transpose : ViewDefinition<op::Transpose> {
    using ViewDefinition::ViewDefinition;

    Dims shape_rule(const Operands& in) const override {
        const Dims identity = Dims::range(0, in[0].rank());
        if (!std::is_permutation(order.begin(), order.end(), identity.begin(), identity.end())) {
            invalid("{} is not a permutation of the axes of {}", describe(order), describe(in[0]));
        }
        return in[0].shape.permuted(order);
    }

    std::optional<View> find(const Operands& /*in*/, const Dims& strides,
                             const Dims& /*shape*/) const override {
        return View{strides.permuted(order)};
    }
};

struct Slice : ViewDefinition<op::Slice> {
    using ViewDefinition::ViewDefinition;

    Dims shape_rule(const Operands& in) const override {
        for (size_t index = 1; index < in.size(); ++index) {
            if (in.has(index)) {
                check_integer(in[index], "bounds of a slice");
            }
        }
        if (can_plan(in)) {
            return slice_geometry(in).shape;
        }
        Dims shape = in[0].shape;
        const uint32_t mask =
            in.has(3) && in[3].is_known() ? axis_mask(in.integers(3), shape.size()) : ~0U;
        for (int64_t axis = 0; axis < shape.size(); ++axis) {
            shape[axis] = mask >> axis & 1 ? dynamic : shape[axis];
        }
        return shape;
    }

    std::optional<View> find(const Operands& in, const Dims& strides,
                             const Dims& /*shape*/) const override {
        const SliceGeometry slice = slice_geometry(in);
        View view{strides};
        for (int64_t axis = 0; axis < strides.size(); ++axis) {
            view.offset += slice.starts[axis] * strides[axis];
            view.strides[axis] *= slice.steps[axis];
        }
        return view;
    }
};

struct Expand : ViewDefinition<op::Expand> {
    using ViewDefinition::ViewDefinition;

    Dims shape_rule(const Operands& in) const override {
        Dims target = all_dynamic(list_length(in[1], "extents"));
        for (int64_t axis = 0; in[1].literal && axis < target.size(); ++axis) {
            const int64_t extent = in.integers(1)[axis];
            if (extent < 0 && extent != unknown_element) {
                invalid("the extent {} is negative", extent);
            }
            target[axis] = std::max(extent, dynamic);
        }
        return broadcast(in[0].shape, target);
    }

    std::optional<View> find(const Operands& in, const Dims& strides,
                             const Dims& shape) const override {
        return View{broadcast_strides(in[0].shape, strides, shape.size())};
    }
};

// To the passes it is no view, as the values change.
struct BitCast : Definition<op::BitCast> {
    using Definition::Definition;
    static constexpr Traits traits{.only_moves = true};

    void infer(const Operands& in, std::span<Facts> out) const override {
        out[0] = {type_or(type, in[0].type), in[0].shape};
        if (vnpu_data_type_size(out[0].type) != vnpu_data_type_size(in[0].type)) {
            invalid("{} and {} differ in size", describe(in[0]), describe(out[0]));
        }
        if (out[0].type == VNPU_TYPE_BOOL && in[0].type != VNPU_TYPE_BOOL) {
            unsupported("most bytes are no value of bool, so a bit cast to it is not supported");
        }
    }

    void lower(Lowering& to) const override {
        const Tensor& x = to.in(0);
        *to.results[0] = {{to.results[0]->type, x.shape}, true, x.memory, x.strides};
    }
};

}  // namespace

SliceGeometry slice_geometry(const Operands& in) {
    const int64_t rank = in[0].rank();
    SliceGeometry result{in[0].shape, Dims::filled(rank, 0), Dims::filled(rank, 1)};
    const Dims axes = chosen_axes(in, 3, in[1].literal->size());
    check_length(in[1], axes.size(), "starts");
    check_length(in[2], axes.size(), "ends");
    if (in.has(4)) {
        check_length(in[4], axes.size(), "steps");
    }
    for (int64_t i = 0; i < axes.size(); ++i) {
        const int64_t extent = result.shape[axes[i]];
        const int64_t step =
            in.has(4) ? std::clamp(in.integers(4)[i], -max_elements, max_elements) : 1;
        if (step == 0) {
            invalid("a slice's step is 0");
        }
        if (extent == dynamic || extent == 0) {
            continue;
        }
        const auto position = [&](size_t operand, int64_t low, int64_t high) {
            const int64_t index = in.integers(operand)[i];
            return std::clamp(index < 0 ? index + extent : index, low, high);
        };
        const int64_t start = position(1, 0, step > 0 ? extent : extent - 1);
        const int64_t length =
            step > 0 ? position(2, 0, extent) - start : start - position(2, -1, extent - 1);
        const int64_t count = length > 0 ? (length - 1) / std::abs(step) + 1 : 0;
        result.shape[axes[i]] = count;
        result.starts[axes[i]] = count > 0 ? start : 0;
        result.steps[axes[i]] = count > 1 ? step : 1;
    }
    return result;
}

OperationKinds view_operations() {
    return kinds_of<Shape, Iota, Reshape, Squeeze, Unsqueeze, Transpose, Slice, Expand, BitCast>();
}

}  // namespace vnpu::graph
