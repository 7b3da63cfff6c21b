// SPDX-License-Identifier: MIT
#include "ops/products/matmul.h"

#include <algorithm>

#include <vnpu/ops/matmul.h>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/call/tiling.h"
#include "ops/products/epilogue.h"
#include "ops/products/packing.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

// `a` and a plain `b` have the leading axes of the output.
struct Operands {
    View a;
    View b;  // absent if packed
    vnpu_tensor_matrix packed_b{};
    View a_zero_point;
    View b_zero_point;
};

// Views [..., batch, m] of where each operand's rows start. Leading axes join m where they can,
// because a weight is then read once for all of them.
struct RowStarts {
    RowStarts(const View& whole_out, const Operands& operands, const Epilogue& epilogue) {
        const int last = whole_out.rank() - 1;
        out = whole_out.drop(last);
        a = operands.a.drop(last);
        b = operands.b.drop(last).slice(last - 1, 0, 1).broadcast(out.shape);
        residual = epilogue.residual.drop(last);
        row_scale = epilogue.row_scale.broadcast(out.shape);
        zero_point = operands.a_zero_point.broadcast(out.shape);

        const auto views = {&out, &a, &b, &residual, &row_scale, &zero_point};
        const auto add_axis = [&](int axis) {
            for (View* view : views) {
                *view = view->repeat(axis);
            }
        };
        merge_axes(views);
        if (b.stride(out.rank() - 1) != 0) {
            add_axis(out.rank());
        }
        if (out.rank() == 1) {
            add_axis(0);
        }
    }

    View out, a, b, residual, row_scale, zero_point;
};

// Every instruction packs its part of a plain `b` anew. With many rows, once for all is cheaper.
void pack_if_reused(Plan& plan, const View& out, Operands& operands) {
    constexpr int64_t min_rows = 1024;
    if (!operands.b || out.count() / out.shape.back() < min_rows) {
        return;
    }
    View matrix = operands.b;
    for (; matrix.rank() > 2; matrix = matrix.drop(0)) {
        if (matrix.strides[0] != 0) {
            return;
        }
    }
    const PackedMatrix layout{matrix.format, 0, matrix.shape[0], matrix.shape[1]};
    const uint64_t address = plan.temporary(VNPU_FORMAT_U8, {layout.size()}).address;
    pack(plan, layout, address, matrix.repeat(0));
    operands.b = {};
    operands.packed_b = layout.at(address);
}

void multiply(Plan& plan, const View& out, Operands operands, const Epilogue& epilogue) {
    const Plan::Scope scope(plan);
    pack_if_reused(plan, out, operands);
    const RowStarts rows(out, operands, epilogue);
    const int m_axis = rows.out.rank() - 1, batch_axis = m_axis - 1;
    const auto matrix = [&](const View& starts, const View& whole) {
        vnpu_tensor_matrix result = to_matrix(whole);
        result.batch_stride = starts.stride(batch_axis);
        result.row_stride = starts.stride(m_axis);
        return result;
    };

    Dispatch<vnpu_tensor_matmul> dispatch;
    vnpu_tensor_matmul& tile = dispatch.program;
    tile.k = operands.a.shape.back();
    tile.out = matrix(rows.out, out);
    tile.a = matrix(rows.a, operands.a);
    tile.b = operands.b ? to_matrix(operands.b) : operands.packed_b;
    tile.b.batch_stride = rows.b.stride(batch_axis);
    tile.a_zero_point = to_vector(operands.a_zero_point);
    tile.b_zero_point = to_vector(operands.b_zero_point);
    tile.epilogue = epilogue.descriptor();
    tile.epilogue.residual = matrix(rows.residual, epilogue.residual);

    const Dims& shape = rows.out.shape;
    const Product product{shape[batch_axis], shape[m_axis], out.shape.back(), tile.k, !operands.b};
    const ProductCut cut =
        cut_product(plan.target(), product, shape.range(0, batch_axis).product());
    dispatch.loop(product.n, cut.n)
        .extent(tile.n)
        .advance_columns(tile.out)
        .advance_columns(tile.b)
        .advance_columns(tile.epilogue.residual)
        .advance(tile.b_zero_point)
        .advance(tile.epilogue.bias)
        .advance(tile.epilogue.column_scale);
    dispatch.loop(product.m, cut.m)
        .extent(tile.m)
        .advance_rows(tile.out)
        .advance_rows(tile.a)
        .advance_rows(tile.epilogue.residual)
        .advance(tile.a_zero_point)
        .advance(tile.epilogue.row_scale);
    for (int axis = batch_axis; axis >= 0; --axis) {
        dispatch.loop(shape[axis], axis == batch_axis ? cut.batch : 1)
            .advance(tile.out.address, rows.out.byte_stride(axis))
            .advance(tile.a.address, rows.a.byte_stride(axis))
            .advance(tile.b.address, rows.b.byte_stride(axis))
            .advance(tile.epilogue.residual.address, rows.residual.byte_stride(axis));
        if (axis == batch_axis) {
            dispatch.extent(tile.batch);
        }
    }
    dispatch.launch(plan, Kernel::matmul);
}

// For the types that the matmul instruction lacks: one elementwise pass for each k.
void multiply_wide(Plan& plan, const vnpu_matmul_desc& desc, const View& out, const View& a,
                   const View& b) {
    if (!b || b.format != a.format || out.format != a.format || desc.epilogue != nullptr ||
        desc.a_zero_point != nullptr || desc.b_zero_point != nullptr) {
        unsupported("a product of {} needs a plain b and out of that type, and nothing else",
                    format_name(a.format));
    }
    const int last = out.rank() - 1;
    sum_products(plan, out, a.move_axis(last, 0).repeat(last + 1),
                 b.move_axis(last - 1, 0).repeat(last));
}

void matmul(Plan& plan, const vnpu_matmul_desc& desc) {
    if ((desc.b == nullptr) == (desc.packed_b == nullptr)) {
        invalid("give either b or packed_b");
    }
    const View out = read_output(plan, desc.out);
    View a = read_input(plan, desc.a, "a");
    View b;
    PackedMatrix layout{};
    uint64_t packed_address = 0;
    if (desc.b != nullptr) {
        b = read_input(plan, desc.b, "b");
    } else {
        layout = read_layout<PackedMatrix>(desc.packed_b, "packed_b");
        packed_address = read_packed_address(plan, *desc.packed_b, layout.size());
    }

    const View b_shape = b ? b : View::dense(0, layout.format, {layout.k, layout.n});
    const auto mismatch = [&] {
        invalid("{} times {} does not give {}", a.text(), b_shape.text(), out.text());
    };
    if (std::min({out.rank(), a.rank(), b_shape.rank()}) < 2) {
        mismatch();
    }
    const int last = out.rank() - 1;
    const int64_t m = out.shape[last - 1], n = out.shape[last], k = a.shape.back();
    const Dims a_target = out.shape.with(last, k), b_target = out.shape.with(last - 1, k);
    if (a.shape[a.rank() - 2] != m || b_shape.shape[b_shape.rank() - 2] != k ||
        b_shape.shape.back() != n || !a.broadcasts_to(a_target) ||
        !b_shape.broadcasts_to(b_target)) {
        mismatch();
    }
    check_element_count(a_target, "a, once broadcast,");
    check_element_count(b_target, "b, once broadcast,");
    a = a.broadcast(a_target);
    b = b.broadcast(b_target);

    if (a.format != VNPU_FORMAT_BOOL && !is_narrow_float(a.format) && !is_byte_integer(a.format)) {
        multiply_wide(plan, desc, out, a, b);
        return;
    }
    const View a_zero_point = read_vector(plan, desc.a_zero_point, m, "a_zero_point");
    const View b_zero_point = read_vector(plan, desc.b_zero_point, n, "b_zero_point");
    const Epilogue epilogue =
        read_epilogue(plan, desc.epilogue, {a, b_shape.format, a_zero_point, b_zero_point}, out, m);
    if (out.count() == 0) {
        return;
    }

    const int64_t pieces = std::max<int64_t>(ceil_div(k, max_product_depth), 1);
    sum_pieces(plan, out, epilogue, pieces,
               [&](int64_t piece, const View& to, const Epilogue& how) {
                   const int64_t first = piece * max_product_depth;
                   const int64_t depth = std::min(max_product_depth, k - first);
                   multiply(plan, to,
                            {a.slice(last, first, depth), b.slice(last - 1, first, depth),
                             b ? vnpu_tensor_matrix{} : layout.at(packed_address, first),
                             a_zero_point, b_zero_point},
                            how);
               });
}

}  // namespace

void multiply_matrices(Plan& plan, const View& out, const View& a, const View& b) {
    multiply(plan, out, {a, b}, {});
}

}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_matmul(vnpu_stream stream, const vnpu_matmul_desc* desc, vnpu_op_call* call) {
    return run_operator(__func__, stream, call,
                        [&](Plan& plan) { matmul(plan, read_struct(desc)); });
}
