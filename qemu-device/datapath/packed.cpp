// SPDX-License-Identifier: MIT
#include "datapath/packed.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace vnpu::datapath {
namespace {

std::array<Axis, 3> packed_axes(Instruction& instruction, const vnpu_tensor_matrix& matrix,
                                const MatrixShape& shape) {
    instruction.require(is_packed(matrix.format), matrix.format);
    instruction.require_generation(matrix.format);
    const uint32_t block_size = matrix.block_size;
    instruction.require(matrix.format == VNPU_FORMAT_PACKED_Q4
                            ? std::has_single_bit(block_size) &&
                                  block_size >= VNPU_Q4_MIN_BLOCK_SIZE &&
                                  block_size <= VNPU_Q4_MAX_BLOCK_SIZE
                            : block_size == 0,
                        matrix.block_size);
    instruction.require(matrix.address % 64 == 0, matrix.address);
    instruction.require(matrix.batch_stride % 64 == 0, matrix.batch_stride);
    instruction.require_zero(matrix.row_stride);
    instruction.require(matrix.column_stride % 64 == 0, matrix.column_stride);
    return {{{shape.batch, matrix.batch_stride},
             {static_cast<uint64_t>(ceil_div(shape.columns, panel_columns)), matrix.column_stride},
             {vnpu_panel_size(matrix.format, shape.rows, block_size), 1}}};
}

void pack_interleaved(const Kernels& kernels, std::byte* panel, uint32_t format, const Operand& in,
                      Plane plane) {
    constexpr int64_t step_count = 32;
    alignas(64) std::byte rows[step_count * step_size];
    const Product product = product_of(format);
    const int64_t length = step_length(product);
    for (int64_t left = plane.rows; left > 0; left -= plane.rows) {
        plane.rows = std::min(left, step_count * length);
        const int64_t steps = ceil_div(plane.rows, length);
        load_padded(rows, steps * length, product == Product::bf16 ? VNPU_FORMAT_BF16 : in.format(),
                    in, plane);
        for (int64_t row = 0; format == VNPU_FORMAT_PACKED_U8 && row < plane.rows; ++row) {
            kernels.flip_signs(rows + row * panel_columns, plane.columns);
        }
        kernels.interleave(panel, rows, steps, product);
        panel += steps * step_size;
        plane.offset += plane.rows * plane.row_stride;
    }
}

}  // namespace

Product product_of(uint32_t packed_format) {
    switch (packed_format) {
    case VNPU_FORMAT_PACKED_F32:
        return Product::f32;
    case VNPU_FORMAT_PACKED_F16:
        return Product::f16;
    case VNPU_FORMAT_PACKED_BF16:
        return Product::bf16;
    case VNPU_FORMAT_PACKED_Q4:
        return Product::q4;
    default:
        return Product::int8;
    }
}

int64_t step_length(Product product) {
    return product == Product::int8 ? 4 : (product == Product::bf16 ? 2 : 1);
}

PackedOperand::PackedOperand(Instruction& instruction, const vnpu_tensor_matrix& matrix,
                             const MatrixShape& shape, Access access)
    : Operand(instruction, matrix.address, VNPU_FORMAT_U8, packed_axes(instruction, matrix, shape),
              access),
      matrix_(matrix) {}

Plane PackedOperand::stretch(int64_t batch, int64_t panel, int64_t first_row, int64_t rows) const {
    const auto size_of_rows = [&](int64_t count) {
        return static_cast<int64_t>(vnpu_panel_size(matrix_.format, count, matrix_.block_size));
    };
    return {batch * matrix_.batch_stride + panel * matrix_.column_stride + size_of_rows(first_row),
            1, size_of_rows(rows), 0, 1};
}

void load_padded(std::byte* to, int64_t rows, uint32_t format, const Operand& in,
                 const Plane& plane) {
    const int64_t stride = panel_columns * size_of(format);
    const int64_t full_rows = plane.columns == panel_columns ? plane.rows : 0;
    std::memset(to + full_rows * stride, 0, (rows - full_rows) * stride);
    in.load(plane, {Rows{to, stride}, format});
}

void pack_stretch(const Kernels& kernels, std::byte* panel, uint32_t format, const Operand& in,
                  const Plane& plane) {
    if (format == VNPU_FORMAT_PACKED_F32) {
        load_padded(panel, plane.rows, VNPU_FORMAT_F32, in, plane);
    } else if (format == VNPU_FORMAT_PACKED_F16) {
        load_padded(panel, plane.rows, VNPU_FORMAT_F16, in, plane);
    } else {
        pack_interleaved(kernels, panel, format, in, plane);
    }
}

}  // namespace vnpu::datapath
