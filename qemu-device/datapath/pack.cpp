// SPDX-License-Identifier: MIT
// PACK.
#include <algorithm>

#include "datapath/packed.h"

namespace vnpu::datapath {
namespace {

constexpr int64_t most_stretch_rows = VNPU_Q4_MAX_BLOCK_SIZE;

FormatSet source_formats(uint32_t format) {
    switch (format) {
    case VNPU_FORMAT_PACKED_I8:
        return {VNPU_FORMAT_I8};
    case VNPU_FORMAT_PACKED_U8:
        return {VNPU_FORMAT_U8};
    case VNPU_FORMAT_PACKED_Q4:
        return {VNPU_FORMAT_U4X2};
    default:
        return float_formats;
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
          scale_(instruction, descriptor.scale, is_q4_ ? computed_formats : no_format,
                 rows_of(is_q4_ ? descriptor.out.block_size : 1), Access::read),
          zero_point_(instruction, descriptor.zero_point,
                      is_q4_ ? computed_formats | no_format : no_format,
                      rows_of(is_q4_ ? descriptor.out.block_size : 1), Access::read),
          staging_(instruction.scratch.allocate(most_stretch_rows * step_size)) {}

    void pack_panel(int64_t batch, int64_t column) const {
        const int64_t columns = std::min(panel_columns, descriptor_.n - column);
        const int64_t stretch_rows = is_q4_ ? descriptor_.out.block_size : most_stretch_rows;
        for (int64_t row = 0; row < descriptor_.k; row += stretch_rows) {
            const int64_t rows = std::min(stretch_rows, descriptor_.k - row);
            const Plane bytes = out_.stretch(batch, column / panel_columns, row, rows);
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
            load_padded(block + step_size, 1, VNPU_FORMAT_F32, zero_point_,
                        zero_point_.plane(batch, row / size, column, 1, columns));
        } else {
            auto* zero_points = reinterpret_cast<float*>(block + step_size);
            std::fill(std::fill_n(zero_points, columns, 8.0f), zero_points + panel_columns, 0.0f);
        }

        alignas(64) std::byte pairs[VNPU_Q4_MAX_BLOCK_SIZE / 2 * panel_columns];
        load_padded(pairs, size / 2, VNPU_FORMAT_U4X2, in_,
                    in_.plane(batch, row / 2, column, ceil_div(rows, 2), columns));
        for (int64_t i = 0; rows % 2 != 0 && i < columns; ++i) {
            pairs[rows / 2 * panel_columns + i] &= std::byte{0x0f};
        }
        kernels_.interleave(block + 2 * step_size, pairs, size / 8, Product::int8);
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

void pack(Instruction& instruction, const vnpu_tensor_pack& descriptor) {
    instruction.charge(descriptor.batch > 0 && descriptor.k > 0 && descriptor.n > 0, 0);
    const Packer packer(instruction, descriptor);
    for (int64_t batch = 0; instruction.has_output() && batch < descriptor.batch; ++batch) {
        for (int64_t column = 0; column < descriptor.n; column += panel_columns) {
            packer.pack_panel(batch, column);
        }
    }
}

}  // namespace vnpu::datapath
