// SPDX-License-Identifier: MIT
#include "datapath/pack.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace vnpu::datapath {
namespace {

constexpr int64_t kStepSize = kPanelColumns * 4;
constexpr int64_t kStretchRows = VNPU_Q4_MAX_BLOCK_SIZE;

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
             {static_cast<uint64_t>(ceil_div(shape.columns, kPanelColumns)), matrix.column_stride},
             {vnpu_panel_size(matrix.format, shape.rows, block_size), 1}}};
}

// Loads a plane as `rows` rows of kPanelColumns elements, with zeros around it.
void load_padded(std::byte* to, int64_t rows, uint32_t format, const Operand& in,
                 const Plane& plane) {
    const int64_t stride = kPanelColumns * size_of(format);
    const int64_t full_rows = plane.columns == kPanelColumns ? plane.rows : 0;
    std::memset(to + full_rows * stride, 0, (rows - full_rows) * stride);
    in.load(plane, {Rows{to, stride}, format});
}

void pack_interleaved(const Kernels& kernels, std::byte* panel, uint32_t format, const Operand& in,
                      Plane plane) {
    constexpr int64_t kSteps = 32;
    alignas(64) std::byte rows[kSteps * kStepSize];
    const Product product = product_of(format);
    const int64_t length = step_length(product);
    for (int64_t left = plane.rows; left > 0; left -= plane.rows) {
        plane.rows = std::min(left, kSteps * length);
        const int64_t steps = ceil_div(plane.rows, length);
        load_padded(rows, steps * length, product == Product::bf16 ? VNPU_FORMAT_BF16 : in.format(),
                    in, plane);
        for (int64_t row = 0; format == VNPU_FORMAT_PACKED_U8 && row < plane.rows; row++) {
            kernels.flip_signs(rows + row * kPanelColumns, plane.columns);
        }
        kernels.interleave(panel, rows, steps, product);
        panel += steps * kStepSize;
        plane.offset += plane.rows * plane.row_stride;
    }
}

FormatSet source_formats(uint32_t format) {
    switch (format) {
    case VNPU_FORMAT_PACKED_I8:
        return {VNPU_FORMAT_I8};
    case VNPU_FORMAT_PACKED_U8:
        return {VNPU_FORMAT_U8};
    case VNPU_FORMAT_PACKED_Q4:
        return {VNPU_FORMAT_U4X2};
    default:
        return kFloats;
    }
}

class Packer {
public:
    Packer(Instruction& instruction, const vnpu_tensor_pack& descriptor)
        : kernels_(instruction.kernels),
          descriptor_(descriptor),
          is_q4_(descriptor.out.format == VNPU_FORMAT_PACKED_Q4),
          out_(instruction, descriptor.out, rows_of(1), Access::write),
          in_(instruction, descriptor.in, source_formats(descriptor.out.format),
              rows_of(is_q4_ ? 2 : 1), Access::read),
          scale_(instruction, descriptor.scale, is_q4_ ? kPlain : kAbsent,
                 rows_of(is_q4_ ? descriptor.out.block_size : 1), Access::read),
          zero_point_(instruction, descriptor.zero_point, is_q4_ ? kPlain | kAbsent : kAbsent,
                      rows_of(is_q4_ ? descriptor.out.block_size : 1), Access::read),
          staging_(instruction.scratch.allocate(kStretchRows * kStepSize)) {}

    void pack_panel(int64_t batch, int64_t column) const {
        const int64_t columns = std::min(kPanelColumns, descriptor_.n - column);
        const int64_t stretch_rows = is_q4_ ? descriptor_.out.block_size : kStretchRows;
        for (int64_t row = 0; row < descriptor_.k; row += stretch_rows) {
            const int64_t rows = std::min(stretch_rows, descriptor_.k - row);
            const Plane bytes = out_.stretch(batch, column / kPanelColumns, row, rows);
            const Rows target = out_.target(bytes, VNPU_FORMAT_U8, staging_);
            if (is_q4_) {
                pack_q4_block(target.data, batch, row, column, rows, columns);
            } else {
                pack_stretch(kernels_, target.data, descriptor_.out.format, in_,
                             in_.plane(batch, row, column, rows, columns));
            }
            out_.commit(bytes, VNPU_FORMAT_U8, target, staging_);
        }
    }

private:
    // The shape of an operand that has one row for every `k_per_row` rows of the matrix.
    MatrixShape rows_of(int64_t k_per_row) const {
        return {descriptor_.batch, static_cast<uint32_t>(ceil_div(descriptor_.k, k_per_row)),
                descriptor_.n};
    }

    void pack_q4_block(std::byte* block, int64_t batch, int64_t row, int64_t column, int64_t rows,
                       int64_t columns) const {
        const int64_t size = descriptor_.out.block_size;
        load_padded(block, 1, VNPU_FORMAT_F32, scale_,
                    scale_.plane(batch, row / size, column, 1, columns));
        if (zero_point_.present()) {
            load_padded(block + kStepSize, 1, VNPU_FORMAT_F32, zero_point_,
                        zero_point_.plane(batch, row / size, column, 1, columns));
        } else {
            auto* zero_points = reinterpret_cast<float*>(block + kStepSize);
            std::fill(std::fill_n(zero_points, columns, 8.0f), zero_points + kPanelColumns, 0.0f);
        }

        alignas(64) std::byte pairs[VNPU_Q4_MAX_BLOCK_SIZE / 2 * kPanelColumns];
        load_padded(pairs, size / 2, VNPU_FORMAT_U4X2, in_,
                    in_.plane(batch, row / 2, column, ceil_div(rows, 2), columns));
        for (int64_t i = 0; rows % 2 != 0 && i < columns; i++) {
            pairs[rows / 2 * kPanelColumns + i] &= std::byte{0x0f};
        }
        kernels_.interleave(block + 2 * kStepSize, pairs, size / 8, Product::int8);
    }

    const Kernels& kernels_;
    const vnpu_tensor_pack& descriptor_;
    bool is_q4_;
    PackedOperand out_;
    MatrixOperand in_;
    MatrixOperand scale_;
    MatrixOperand zero_point_;
    std::byte* staging_;
};

}  // namespace

uint32_t packed_format(uint32_t plain_format) {
    switch (plain_format) {
    case VNPU_FORMAT_F16:
        return VNPU_FORMAT_PACKED_F16;
    case VNPU_FORMAT_BF16:
        return VNPU_FORMAT_PACKED_BF16;
    case VNPU_FORMAT_I8:
        return VNPU_FORMAT_PACKED_I8;
    case VNPU_FORMAT_U8:
        return VNPU_FORMAT_PACKED_U8;
    default:
        return VNPU_FORMAT_PACKED_F32;
    }
}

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

void pack(Instruction& instruction, const vnpu_tensor_pack& descriptor) {
    instruction.charge(descriptor.batch > 0 && descriptor.k > 0 && descriptor.n > 0,
                       vnpu_work_pack(descriptor.batch, descriptor.k, descriptor.n), 0);
    const Packer packer(instruction, descriptor);
    for (int64_t batch = 0; instruction.has_output() && batch < descriptor.batch; batch++) {
        for (int64_t column = 0; column < descriptor.n; column += kPanelColumns) {
            packer.pack_panel(batch, column);
        }
    }
}

}  // namespace vnpu::datapath
