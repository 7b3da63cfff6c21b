// SPDX-License-Identifier: MIT
#include "datapath/zero_points.h"

#include <algorithm>
#include <cstring>

namespace vnpu::datapath {

int32_t* load_zero_points(Instruction& instruction, const vnpu_tensor_vector& vector,
                          uint32_t format, uint64_t count) {
    instruction.require(byte_formats.contains(format) || vector.format == VNPU_FORMAT_NONE,
                        vector.format);
    int32_t* values = load_integers(instruction, vector, count);
    for (uint64_t i = 0; values && i < count; ++i) {
        const int32_t byte = values[i] & 0xff;
        values[i] = format == VNPU_FORMAT_I8 && byte > 127 ? byte - 256 : byte;
    }
    return values;
}

ZeroPoints::ZeroPoints(Instruction& instruction, const GemmProblem& problem, uint32_t packed_format)
    : instruction_(instruction),
      k_(static_cast<uint32_t>(problem.a.segments * problem.a.segment_length)),
      a_shift_(problem.a.format == VNPU_FORMAT_I8 ? 128 : 0),
      a_stride_(problem.is_convolution ? 0 : 1),
      b_stride_(problem.is_convolution ? problem.shape.columns : 0) {
    const MatrixShape& shape = problem.shape;
    const uint64_t rows = problem.is_convolution ? 1 : shape.rows;
    const uint64_t columns = uint64_t{shape.columns} * (problem.is_convolution ? shape.batch : 1);
    const bool is_unsigned = packed_format == VNPU_FORMAT_PACKED_U8;
    const uint32_t byte_format = is_unsigned ? VNPU_FORMAT_U8 : VNPU_FORMAT_I8;
    const uint32_t b_format =
        byte_formats.contains(problem.a.format) ? byte_format : VNPU_FORMAT_F32;
    a_ = load_zero_points(instruction, problem.a_zero_point, problem.a.format, rows);
    b_ = load_zero_points(instruction, problem.b_zero_point, b_format, columns);
    if (instruction.has_output()) {
        a_ = shifted(a_, static_cast<int64_t>(rows), a_shift_);
        b_ = shifted(b_, static_cast<int64_t>(columns), is_unsigned ? -128 : 0);
    }
}

int32_t* ZeroPoints::shifted(int32_t* values, int64_t count, int32_t shift) const {
    if (!values && shift != 0) {
        values = instruction_.scratch.allocate<int32_t>(count + VNPU_PANEL_COLUMNS);
        std::fill_n(values, count + VNPU_PANEL_COLUMNS, 0);
    }
    bool any = false;
    for (int64_t i = 0; values && i < count; ++i) {
        values[i] += shift;
        any |= values[i] != 0;
    }
    return any ? values : nullptr;
}

void ZeroPoints::reserve(const RowTable& table, int64_t rows) {
    Scratch& scratch = instruction_.scratch;
    row_sums_ = b_ ? scratch.allocate<int32_t>(rows) : nullptr;
    if (!a_) {
        return;
    }
    row_zero_points_ = scratch.allocate<int32_t>(rows);
    column_sums_ = scratch.allocate<int32_t>(VNPU_PANEL_COLUMNS);
    const int64_t size = table.segment_steps() * 4;
    std::byte* ones = scratch.allocate(size);
    std::memset(ones, 0, size);
    std::memset(ones, 1, std::min<int64_t>(size, k_));
    ones_ = scratch.allocate<const std::byte*>(table.segments());
    std::fill_n(ones_, table.segments(), ones);
}

void ZeroPoints::begin_rows(const RowTable& table, int64_t first_row, int64_t rows) const {
    for (int64_t row = 0; (a_ || b_) && row < rows; ++row) {
        const int32_t zero_point = a_ ? a_[(first_row + row) * a_stride_] : 0;
        if (a_) {
            row_zero_points_[row] = zero_point;
        }
        if (b_) {
            row_sums_[row] = static_cast<int32_t>(table.sum_of_row(row) - k_ * zero_point);
        }
    }
}

void ZeroPoints::begin_panel(EpilogueBlock& block, int64_t batch, int64_t column) const {
    block.row_zero_point = row_zero_points_;
    block.column_sums = column_sums_;
    block.column_zero_point = b_ ? b_ + batch * b_stride_ + column : nullptr;
    block.row_sums = row_sums_;
}

// The sums of the columns are the product with a row of ones.
void ZeroPoints::add_column_sums(GemmBlock block) const {
    if (a_) {
        block.a = ones_;
        block.rows = 1;
        block.sums = reinterpret_cast<std::byte*>(column_sums_);
        block.epilogue = nullptr;
        block.next_b_size = 0;
        instruction_.kernels.gemm(block, Product::int8);
    }
}

}  // namespace vnpu::datapath
