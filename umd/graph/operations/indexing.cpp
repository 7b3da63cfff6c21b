// SPDX-License-Identifier: MIT
// Operations that choose elements by index.
#include "graph/operations/definition.h"

namespace vnpu::graph {
namespace {

bool is_in_range(int64_t index, int64_t extent) {
    return index >= -extent && index < extent;
}

// The shape of what the indices select from the table.
Dims selection_shape(const Operands& in, int64_t given_axis, vnpu_index_mode mode) {
    check_choice("mode", mode, VNPU_INDEX_SLICES, VNPU_INDEX_ND);
    const Dims& table = in[0].shape;
    const Dims& indices = in[1].shape;
    if (in[1].type != VNPU_TYPE_I32 && in[1].type != VNPU_TYPE_I64) {
        invalid("the indices are {}, but must be int32 or int64", describe(in[1]));
    }
    const int64_t axis = normalize_axis(given_axis, table.size());
    if (mode == VNPU_INDEX_SLICES) {
        return table.part(0, axis).append(indices).append(table.part(axis + 1, table.size()));
    }
    if (mode == VNPU_INDEX_ELEMENTS) {
        check_rank(in[1], table.size(), table.size(), "tensor of indices");
        return indices;
    }
    check_rank(in[1], axis + 1, VNPU_MAX_RANK, "tensor of indices");
    if (indices.back() == dynamic) {
        unsupported("the length of an index is not known when the model is loaded");
    }
    if (axis + indices.back() > table.size()) {
        invalid("the indices {} name more axes than {} has", describe(in[1]), describe(in[0]));
    }
    return indices.part(0, indices.size() - 1)
        .append(table.part(axis + indices.back(), table.size()));
}

struct Gather : Definition<op::Gather> {
    using Definition::Definition;
    static constexpr Traits traits{.evaluation = Evaluation::moving_first, .only_moves = true};

    void infer(const Operands& in, std::span<Facts> out) const override {
        out[0] = {in[0].type, selection_shape(in, axis, mode)};
    }

    bool evaluate(const Operands& in, Literal& out) const override {
        if (mode != VNPU_INDEX_SLICES) {
            return false;
        }
        const Literal& table = *in[0].literal;
        const Literal& indices = *in[1].literal;
        const int64_t indexed = normalize_axis(axis, table.shape.size());
        const int64_t extent = table.shape[indexed];
        const int64_t inner = dense_strides(table.shape)[indexed];
        for (int64_t i = 0; i < out.size(); ++i) {
            const int64_t index = indices.cells[i / inner % indices.size()];
            if (!is_in_range(index, extent)) {
                invalid("index {} is out of range: it must be {} to {}", index, -extent,
                        extent - 1);
            }
            const int64_t outer = i / inner / indices.size();
            out.cells[i] =
                table.cells[(outer * extent + (index < 0 ? index + extent : index)) * inner +
                            i % inner];
        }
        return true;
    }

    bool may_meet_bad_data(const Operands& in) const override {
        const int64_t extent = in[0].shape[normalize_axis(axis, in[0].rank())];
        const auto is_good = [&](int64_t index) { return is_in_range(index, extent); };
        return mode == VNPU_INDEX_ND || !in[1].is_known() ||
               !std::ranges::all_of(in.integers(1), is_good);
    }

    void lower(Lowering& to) const override {
        to.launch(vnpu_op_gather, {.mode = mode,
                                   .out = Argument(to.dense_result()),
                                   .table = to.operand(0),
                                   .indices = to.operand(1),
                                   .axis = to.axis(axis)});
    }
};

struct Scatter : Definition<op::Scatter> {
    using Definition::Definition;
    static constexpr Traits traits{.only_moves = true};

    void infer(const Operands& in, std::span<Facts> out) const override {
        check_same_type(in[0], in[2]);
        check_broadcasts_to(in[2].shape, selection_shape(in, axis, mode), "tensor of updates");
        out[0] = {in[0].type, in[0].shape};
    }

    void check_support(const Operands& /*in*/, const Facts& result,
                       uint32_t /*generation*/) const override {
        const bool is_known_function = combine == VNPU_FN_ADD || combine == VNPU_FN_MUL ||
                                       combine == VNPU_FN_MIN || combine == VNPU_FN_MAX;
        if (combine != 0 && (!is_known_function || is_storage_only(result.type))) {
            unsupported("updates of {} cannot be combined by function {}",
                        vnpu_data_type_name(result.type), combine);
        }
    }

    bool may_meet_bad_data(const Operands& /*in*/) const override { return true; }

    void lower(Lowering& to) const override {
        to.launch(vnpu_op_scatter, {.mode = mode,
                                    .table = Argument(to.result_starting_as(0)),
                                    .updates = to.operand(2),
                                    .indices = to.operand(1),
                                    .axis = to.axis(axis),
                                    .combine = combine});
    }
};

}  // namespace

OperationKinds indexing_operations() {
    return kinds_of<Gather, Scatter>();
}

}  // namespace vnpu::graph
