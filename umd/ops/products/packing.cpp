// SPDX-License-Identifier: MIT
#include "ops/products/packing.h"

#include <algorithm>
#include <bit>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/call/tiling.h"

namespace vnpu::ops {
namespace {

constexpr int64_t rows_per_tile = 4096;  // a multiple of every block size

uint32_t packed_format(const PackedMatrix& layout) {
    const bool has_blocks = layout.format == VNPU_FORMAT_F32 && layout.block_size != 0;
    return has_blocks ? VNPU_FORMAT_PACKED_Q4 : vnpu_packed_format(layout.format);
}

int64_t panel_size(const PackedMatrix& layout, int64_t rows) {
    return static_cast<int64_t>(vnpu_panel_size(packed_format(layout), rows, layout.block_size));
}

vnpu_packed_weights pack_blocks(Plan& plan, const vnpu_pack_matrix_desc& desc, View matrix,
                                const vnpu_packed_weights* packed) {
    if (plan.target().generation < 2) {
        unsupported("4-bit weights need a device of generation 2");
    }
    if (!std::has_single_bit(desc.block_size) || desc.block_size < VNPU_Q4_MIN_BLOCK_SIZE ||
        desc.block_size > VNPU_Q4_MAX_BLOCK_SIZE) {
        invalid("block_size is {}, but must be a power of two from {} to {}", desc.block_size,
                VNPU_Q4_MIN_BLOCK_SIZE, VNPU_Q4_MAX_BLOCK_SIZE);
    }
    if (matrix.format != VNPU_FORMAT_U8 || desc.k < 0 || desc.k - desc.k / 2 != matrix.shape[0]) {
        invalid("matrix is {}, but must be uint8 with half of k = {} rows", matrix.text(), desc.k);
    }
    if (desc.scales == nullptr || desc.type != VNPU_TYPE_NONE) {
        invalid("4-bit weights need scales, and take no type");
    }
    const Dims blocks{ceil_div(desc.k, desc.block_size), matrix.shape[1]};
    const View scales = read_broadcast(plan, desc.scales, blocks, "scales");
    const View zero_points = read_broadcast(plan, desc.zero_points, blocks, "zero_points");

    const PackedMatrix layout{VNPU_FORMAT_F32, desc.block_size, desc.k, matrix.shape[1]};
    matrix.format = VNPU_FORMAT_U4X2;
    return pack_weights(plan, packed, layout, [&](uint64_t address) {
        pack(plan, layout, address, matrix.repeat(0), scales, zero_points);
    });
}

}  // namespace

int64_t PackedMatrix::size() const {
    return ceil_div(n, VNPU_PANEL_COLUMNS) * panel_size(*this, k);
}

vnpu_tensor_matrix PackedMatrix::at(uint64_t address, int64_t first_row) const {
    return {.address = address + panel_size(*this, first_row),
            .format = packed_format(*this),
            .block_size = block_size,
            .batch_stride = size(),
            .column_stride = panel_size(*this, k)};
}

void pack(Plan& plan, const PackedMatrix& layout, uint64_t address, const View& in,
          const View& scales, const View& zero_points) {
    if (in.count() == 0) {
        return;
    }
    const int64_t rows = std::min(layout.k, rows_per_tile);
    const int64_t panels = ceil_div(layout.n, VNPU_PANEL_COLUMNS);
    const Dims shape{in.shape[0], panels, (rows + 16) * VNPU_PANEL_COLUMNS};
    const ShapeCut cut = cut_rows(plan.target(), shape, VNPU_WORK_FAST);

    Dispatch<vnpu_tensor_pack> dispatch;
    vnpu_tensor_pack& tile = dispatch.program;
    tile.out = layout.at(address);
    tile.in = to_matrix(in);
    tile.scale = to_matrix(scales);
    tile.zero_point = to_matrix(zero_points);

    dispatch.loop(layout.k, rows).extent(tile.k).advance_rows(tile.out);
    if (layout.block_size == 0) {
        dispatch.advance_rows(tile.in);
    } else {
        const int64_t blocks = rows / layout.block_size;
        dispatch.advance_per_tile(tile.in.address, rows / 2 * in.byte_stride(1))
            .advance_per_tile(tile.scale.address, blocks * scales.byte_stride(0))
            .advance_per_tile(tile.zero_point.address, blocks * zero_points.byte_stride(0));
    }
    dispatch.loop(layout.n, cut.axis == 1 ? cut.step * VNPU_PANEL_COLUMNS : layout.n)
        .extent(tile.n);
    for (vnpu_tensor_matrix* matrix : {&tile.out, &tile.in, &tile.scale, &tile.zero_point}) {
        dispatch.advance_columns(*matrix);
    }
    dispatch.loop(in.shape[0], cut.axis == 0 ? cut.step : 1)
        .extent(tile.batch)
        .advance_batch(tile.out)
        .advance_batch(tile.in);
    dispatch.launch(plan, Kernel::pack);
}

uint32_t read_weight_format(const Plan& plan, vnpu_data_type type, const View& source) {
    const uint32_t format = type != VNPU_TYPE_NONE ? uint32_t{type} : source.format;
    check_format(plan, format, "the packed type");
    if (!(is_narrow_float(format) && is_narrow_float(source.format)) &&
        !(is_byte_integer(format) && format == source.format)) {
        unsupported("{} weights cannot be packed as {}", format_name(source.format),
                    format_name(format));
    }
    return format;
}

uint64_t read_packed_address(const Plan& plan, const vnpu_packed_weights& packed, int64_t size) {
    const auto address = reinterpret_cast<uint64_t>(packed.data);
    if (plan.needs_data() && (address == 0 || address % 64 != 0)) {
        invalid("the packed weights' data is {:#x}, but must be memory aligned to 64 bytes",
                address);
    }
    if (plan.needs_data() && packed.size < static_cast<uint64_t>(size)) {
        invalid("the packed weights have {} bytes, but need {}", packed.size, size);
    }
    return address;
}

vnpu_status run_packing(const char* name, vnpu_stream stream, vnpu_packed_weights* packed,
                        vnpu_op_call* call,
                        const std::function<vnpu_packed_weights(Plan&)>& describe) noexcept {
    vnpu_packed_weights result{};
    const vnpu_status status = run_operator(name, stream, call, [&](Plan& plan) {
        if (packed == nullptr) {
            invalid("packed is null");
        }
        if (packed->data == nullptr) {
            plan.make_plan_only();
        }
        result = describe(plan);
    });
    if (status == VNPU_SUCCESS) {
        *packed = result;
    }
    return status;
}

}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_pack_matrix(vnpu_stream stream, const vnpu_pack_matrix_desc* desc,
                                vnpu_packed_weights* packed, vnpu_op_call* call) {
    return run_packing(__func__, stream, packed, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        const View matrix = read_input(plan, given.matrix, "matrix");
        if (matrix.rank() != 2) {
            invalid("matrix is {}, but must have two axes", matrix.text());
        }
        if (given.block_size != 0) {
            return pack_blocks(plan, given, matrix, packed);
        }
        if (given.k != 0 || given.scales != nullptr || given.zero_points != nullptr) {
            invalid("k, scales and zero_points need a block_size");
        }
        const PackedMatrix layout{read_weight_format(plan, given.type, matrix), 0, matrix.shape[0],
                                  matrix.shape[1]};
        return pack_weights(plan, packed, layout, [&](uint64_t address) {
            pack(plan, layout, address, matrix.repeat(0));
        });
    });
}
