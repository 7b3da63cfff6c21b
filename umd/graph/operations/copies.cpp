// SPDX-License-Identifier: MIT
// Operations that put their operands into a larger tensor.
#include "graph/operations/definition.h"

namespace vnpu::graph {
namespace {

struct Concat : Definition<op::Concat> {
    using Definition::Definition;
    static constexpr Traits traits{.evaluation = Evaluation::moving_all, .only_moves = true};

    void infer(const Operands& in, std::span<Facts> out) const override {
        Dims shape = in[0].shape;
        const int64_t joined = normalize_axis(axis, shape.size());
        for (size_t index = 1; index < in.size(); ++index) {
            const Dims& next = in[index].shape;
            check_same_type(in[0], in[index]);
            bool fits = next.size() == shape.size();
            for (int64_t each = 0; fits && each < shape.size(); ++each) {
                if (each != joined) {
                    fits = may_equal(shape[each], next[each]);
                    shape[each] = std::max(shape[each], next[each]);
                } else if (shape[each] != dynamic) {
                    shape[each] = next[each] == dynamic ? dynamic : shape[each] + next[each];
                }
            }
            if (!fits) {
                invalid("{} and {} cannot be joined on axis {}", describe(in[0]),
                        describe(in[index]), joined);
            }
        }
        out[0] = {in[0].type, shape};
    }

    bool evaluate(const Operands& in, Literal& out) const override {
        const int64_t joined = normalize_axis(axis, out.shape.size());
        const Dims strides = dense_strides(out.shape);
        int64_t start = 0;
        for (size_t operand = 0; operand < in.size(); ++operand) {
            const Facts& part = in[operand];
            for (int64_t i = 0, count = element_count(part.shape); i < count; ++i) {
                out.cells[start + locate(i, part.shape, strides)] =
                    part.literal ? part.literal->cells[i] : unknown_element;
            }
            start += part.shape[joined] * strides[joined];
        }
        return true;
    }

    void lower(Lowering& to) const override {
        const uint32_t joined = to.axis(axis);
        Tensor window = to.result_like(to.largest_operand());
        for (const Tensor* part : to.operands) {
            window.shape[joined] = part->shape[joined];
            to.emitter.copy(window, *part);
            window.memory.address +=
                window.shape[joined] * window.strides[joined] * vnpu_data_type_size(window.type);
        }
    }
};

struct PadGeometry {
    Dims shape, before;
};

PadGeometry pad_geometry(const Operands& in) {
    PadGeometry result{in[0].shape, Dims::filled(in[0].rank(), 0)};
    const Dims axes = chosen_axes(in, 3, in[0].rank());
    check_length(in[1], 2 * axes.size(), "pads");
    const std::span<const int64_t> pads = in.integers(1);
    for (const int64_t pad : pads) {
        if (pad < -max_elements || pad > max_elements) {
            invalid("the pad {} is out of range", pad);
        }
    }
    for (int64_t i = 0; i < axes.size(); ++i) {
        int64_t& extent = result.shape[axes[i]];
        result.before[axes[i]] = pads[i];
        if (extent == dynamic) {
            continue;
        }
        extent += pads[i] + pads[i + axes.size()];
        if (extent < 0) {
            invalid("the pads remove more than all of axis {}", axes[i]);
        }
    }
    return result;
}

struct Pad : Definition<op::Pad> {
    using Definition::Definition;
    static constexpr Traits traits{.only_moves = true};

    void infer(const Operands& in, std::span<Facts> out) const override {
        check_choice("mode", mode, VNPU_PAD_CONSTANT, VNPU_PAD_WRAP);
        check_integer(in[1], "pads");
        if (in.has(2)) {
            check_single(in[2], "padding value");
        }
        if (in.has(3)) {
            check_integer(in[3], "axes");
        }
        out[0] = {in[0].type, can_plan(in) ? pad_geometry(in).shape : all_dynamic(in[0].rank())};
    }

    void lower(Lowering& to) const override {
        const Argument out(to.result_like(to.in(0))), x = to.operand(0), value = to.operand(2);
        vnpu_pad_desc desc{0, mode, out, x, value};
        std::ranges::copy(pad_geometry(to.facts).before, desc.pads_before);
        to.launch(vnpu_op_pad, desc);
    }
};

}  // namespace

OperationKinds copy_operations() {
    return kinds_of<Concat, Pad>();
}

}  // namespace vnpu::graph
