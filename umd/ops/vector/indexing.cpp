// SPDX-License-Identifier: MIT
#include "ops/vector/indexing.h"

#include <algorithm>

#include <vnpu/ops/indexing.h>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/call/tiling.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

void issue_indexed(Plan& plan, Kernel kernel, uint32_t combine, View dense, Selection selection) {
    if (dense.count() == 0) {
        return;
    }
    auto& [table, index, index_stride, index_limit] = selection;
    merge_axes({&dense, &table, &index});

    Dispatch<Checked<vnpu_tensor_indexed>> dispatch;
    dispatch.program.errors = plan.errors();
    vnpu_tensor_indexed& tile = dispatch.program.descriptor;
    tile.size = sizeof(tile);
    tile.combine = combine;
    tile.index_stride = index_stride;
    tile.index_limit = index_limit;
    const int64_t cost =
        index.strides.back() == 0 && combine == 0 ? VNPU_WORK_FAST : VNPU_WORK_SLOW;
    // Indices may repeat, so one block makes all of a scatter's updates, in order.
    const bool is_ordered = kernel == Kernel::scatter;
    const Target target{plan.target().generation, is_ordered ? 1 : plan.target().tiles};
    dispatch.cover(dense.shape, cut_elements(target, dense.shape, cost), {&tile.shape},
                   {{tile.dense, dense}, {tile.table, table}, {tile.index, index}},
                   is_ordered ? Order::sequential : Order::parallel);
    dispatch.launch(plan, kernel);
}

// Replaces the tuples by offsets, and the axes of `table` that they address by one for those.
void flatten_tuples(Plan& plan, View& table, View& indices, int axis) {
    const int last = indices.rank() - 1;
    const View tuples = stage(plan, indices, VNPU_FORMAT_I64);
    indices = plan.temporary(VNPU_FORMAT_I64, tuples.shape.range(0, last));

    FlattenArguments arguments{indices.address, tuples.address,
                               static_cast<uint64_t>(indices.count()),
                               static_cast<uint64_t>(tuples.shape[last])};
    arguments.errors = plan.errors();
    const bool is_empty = table.count() == 0;
    int64_t span = 1;
    for (uint64_t i = 0; i < arguments.tuple_size; ++i) {
        arguments.extents[i] = table.shape[axis];
        arguments.strides[i] = table.strides[axis];
        const int64_t reach = std::max<int64_t>(table.shape[axis] - 1, 0) * table.strides[axis];
        span += std::abs(reach);
        arguments.origin -= std::min<int64_t>(reach, 0);
        table = table.drop(axis);
    }
    table.address -= arguments.origin * vnpu_format_size(table.format);
    table.shape.insert(axis, is_empty ? 0 : span);
    table.strides.insert(axis, 1);
    if (indices.count() != 0) {
        plan.launch(Kernel::flatten_indices,
                    ceil_div(indices.count(), FlattenArguments::tuples_per_block), arguments);
    }
}

// The first `shared` axes of `indices` are those of the table; the others replace `axis`.
Selection replace_axis(const View& table, const View& indices, int axis, int shared) {
    const int added = indices.rank() - shared;
    if (table.rank() - 1 + added > Dims::capacity) {
        invalid("{} indexed by {} has too many axes", table.text(), indices.text());
    }
    Selection selection{table.drop(axis), indices, table.strides[axis], table.shape[axis]};
    for (int i = 0; i < added; ++i) {
        selection.table = selection.table.repeat(axis + i, indices.shape[shared + i]);
    }
    for (int i = axis + 1; i < table.rank(); ++i) {
        selection.index = selection.index.repeat(selection.index.rank());
    }
    check_element_count(selection.table.shape, "the selection");
    selection.index = selection.index.broadcast(selection.table.shape);
    return selection;
}

Selection select_tuples(Plan& plan, View table, View indices, int axis) {
    const int last = indices.rank() - 1;
    if (last < axis || indices.shape[last] < 1 || indices.shape[last] > table.rank() - axis ||
        indices.shape.range(0, axis) != table.shape.range(0, axis)) {
        invalid("indices is {}, which cannot address table {} after {} batch axes", indices.text(),
                table.text(), axis);
    }
    if (indices.shape[last] == 1) {
        indices = indices.drop(last);
    } else {
        flatten_tuples(plan, table, indices, axis);
    }
    return replace_axis(table, indices, axis, axis);
}

Selection read_selection(Plan& plan, vnpu_index_mode mode, const View& table,
                         const vnpu_tensor* tensor, uint32_t axis_argument) {
    const View indices = read_input(plan, tensor, "indices");
    check_index_format(indices, "indices");
    const int axis = read_axis(axis_argument, table);
    switch (mode) {
    case VNPU_INDEX_SLICES:
        return select_slices(table, indices, axis);
    case VNPU_INDEX_ELEMENTS:
        return select_elements(table, indices, axis);
    case VNPU_INDEX_ND:
        return select_tuples(plan, table, indices, axis);
    default:
        invalid("{} is not an index mode", uint32_t{mode});
    }
}

}  // namespace

Selection select_slices(const View& table, const View& indices, int axis) {
    return replace_axis(table, indices, axis, 0);
}

Selection select_elements(const View& table, const View& indices, int axis) {
    bool fits = indices.rank() == table.rank();
    for (int i = 0; fits && i < table.rank(); ++i) {
        fits = i == axis || indices.shape[i] <= table.shape[i];
    }
    if (!fits) {
        invalid("indices is {}, which does not fit table {} off axis {}", indices.text(),
                table.text(), axis);
    }
    return {{table.address, table.format, indices.shape, table.strides.with(axis, 0)},
            indices,
            table.strides[axis],
            table.shape[axis]};
}

void gather(Plan& plan, const View& out, const Selection& selection) {
    issue_indexed(plan, Kernel::gather, 0, out, selection);
}

}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_gather(vnpu_stream stream, const vnpu_gather_desc* desc, vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        const View table = read_input(plan, given.table, "table", Use::moved);
        const View out = read_output(plan, given.out, "out", Use::moved);
        const Selection selection =
            read_selection(plan, given.mode, table, given.indices, given.axis);
        check_shape(out, selection.table.shape, "out");
        check_same_format(out, "out", table, "table");
        gather(plan, out, selection);
    });
}

vnpu_status vnpu_op_scatter(vnpu_stream stream, const vnpu_scatter_desc* desc, vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        const uint32_t combine = given.combine;
        if (combine != 0 && combine != VNPU_FN_ADD && combine != VNPU_FN_MUL &&
            combine != VNPU_FN_MIN && combine != VNPU_FN_MAX) {
            invalid("function {} cannot combine updates", combine);
        }
        if (given.updates == nullptr) {
            invalid("updates is null");
        }
        const Use use = combine == 0 ? Use::moved : Use::computed;
        const View table = read_output(plan, given.table, "table", use);
        const Selection selection =
            read_selection(plan, given.mode, table, given.indices, given.axis);
        const View updates =
            read_broadcast(plan, given.updates, selection.table.shape, "updates", use);
        check_same_format(updates, "updates", table, "table");
        issue_indexed(plan, Kernel::scatter, combine, updates, selection);
    });
}
