// SPDX-License-Identifier: MIT
#include "datapath/gemm.h"

#include <algorithm>
#include <cstring>

namespace vnpu::datapath {
namespace {

// 128 KiB of a panel, and a multiple of every Q4 block size.
constexpr int64_t kStretchSteps = 512;
// A block of rows shares the second-level cache with two stretches, if it can.
constexpr int64_t kRowBlockSize = 256 << 10;
constexpr int64_t kLeastBlockRows = 132;
constexpr int64_t kMostBlockRows = 264;
constexpr int64_t kTileRows = 6;

// The kernel multiplies unsigned `a` by signed `b`. This supplies what turns its sums into those of
// (a - a_zero_point) * (b - b_zero_point).
class ZeroPoints {
public:
    ZeroPoints(Instruction& instruction, const GemmProblem& problem, uint32_t packed_format)
        : instruction_(instruction),
          k_(static_cast<uint32_t>(problem.a.segments * problem.a.segment_length)),
          a_shift_(problem.a.format == VNPU_FORMAT_I8 ? 128 : 0),
          a_stride_(problem.is_convolution ? 0 : 1),
          b_stride_(problem.is_convolution ? problem.shape.columns : 0) {
        const MatrixShape& shape = problem.shape;
        const bool is_unsigned = packed_format == VNPU_FORMAT_PACKED_U8;
        const uint64_t rows = problem.is_convolution ? 1 : shape.rows;
        const uint64_t columns =
            uint64_t{shape.columns} * (problem.is_convolution ? shape.batch : 1);
        const uint32_t b_format = is_unsigned ? VNPU_FORMAT_U8 : VNPU_FORMAT_I8;
        a_ = load_zero_points(instruction, problem.a_zero_point, problem.a.format, rows);
        b_ = load_zero_points(instruction, problem.b_zero_point,
                              kBytes.contains(problem.a.format) ? b_format : VNPU_FORMAT_F32,
                              columns);
        if (instruction.has_output()) {
            a_ = shifted(a_, static_cast<int64_t>(rows), a_shift_);
            b_ = shifted(b_, static_cast<int64_t>(columns), is_unsigned ? -128 : 0);
        }
    }

    // An element of `a`, in its own format, that adds nothing to a sum.
    uint8_t padding() const { return (a_ ? a_[0] : 0) - a_shift_; }

    void reserve(const RowTable& table, int64_t rows) {
        Scratch& scratch = instruction_.scratch;
        row_sums_ = b_ ? scratch.allocate<int32_t>(rows) : nullptr;
        if (!a_) {
            return;
        }
        row_zero_points_ = scratch.allocate<int32_t>(rows);
        column_sums_ = scratch.allocate<int32_t>(kPanelColumns);
        const int64_t size = table.segment_steps() * 4;
        std::byte* ones = scratch.allocate(size);
        std::memset(ones, 0, size);
        std::memset(ones, 1, std::min<int64_t>(size, k_));
        ones_ = scratch.allocate<const std::byte*>(table.segments());
        std::fill_n(ones_, table.segments(), ones);
    }

    void begin_rows(const RowTable& table, int64_t first_row, int64_t rows) const {
        for (int64_t row = 0; (a_ || b_) && row < rows; row++) {
            const int32_t zero_point = a_ ? a_[(first_row + row) * a_stride_] : 0;
            if (a_) {
                row_zero_points_[row] = zero_point;
            }
            if (b_) {
                row_sums_[row] = static_cast<int32_t>(table.sum_of_row(row) - k_ * zero_point);
            }
        }
    }

    void begin_panel(EpilogueBlock& block, int64_t batch, int64_t column) const {
        block.row_zero_point = row_zero_points_;
        block.column_sums = column_sums_;
        block.column_zero_point = b_ ? b_ + batch * b_stride_ + column : nullptr;
        block.row_sums = row_sums_;
    }

    // The sums of the columns are the product with a row of ones.
    void add_column_sums(GemmBlock block) const {
        if (a_) {
            block.a = ones_;
            block.rows = 1;
            block.sums = reinterpret_cast<std::byte*>(column_sums_);
            block.epilogue = nullptr;
            block.next_b_size = 0;
            instruction_.kernels.gemm(block, Product::int8);
        }
    }

private:
    // Null if all the results are zero.
    int32_t* shifted(int32_t* values, int64_t count, int32_t shift) const {
        if (!values && shift != 0) {
            values = instruction_.scratch.allocate<int32_t>(count + kPanelColumns);
            std::fill_n(values, count + kPanelColumns, 0);
        }
        bool any = false;
        for (int64_t i = 0; values && i < count; i++) {
            values[i] += shift;
            any |= values[i] != 0;
        }
        return any ? values : nullptr;
    }

    Instruction& instruction_;
    uint32_t k_;
    int32_t a_shift_;
    int64_t a_stride_;  // between rows
    int64_t b_stride_;  // between matrices
    int32_t* a_ = nullptr;
    int32_t* b_ = nullptr;
    int32_t* row_zero_points_ = nullptr;
    int32_t* row_sums_ = nullptr;
    int32_t* column_sums_ = nullptr;
    const std::byte** ones_ = nullptr;
};

class Gemm {
public:
    Gemm(Instruction& instruction, const GemmProblem& problem)
        : instruction_(instruction),
          shape_(problem.shape),
          k_(problem.a.segments * problem.a.segment_length),
          weights_(instruction, problem.b,
                   {shape_.batch, static_cast<uint32_t>(k_), shape_.columns}),
          step_length_(step_length(product_of(weights_.format()))),
          table_(instruction, problem.a, product_of(weights_.format())),
          zero_points_(instruction, problem, weights_.format()),
          epilogue_(instruction, problem.epilogue, problem.out, shape_,
                    problem.is_convolution ? ColumnVectors::for_each_matrix : ColumnVectors::shared,
                    kBytes.contains(problem.a.format)) {}

    void run(RowSource& source) {
        const int64_t block_rows = reserve();
        for (int64_t batch = 0; batch < shape_.batch; batch++) {
            for (int64_t row = 0; row < shape_.rows; row += block_rows) {
                const int64_t rows = std::min(block_rows, shape_.rows - row);
                table_.begin(rows);
                source.fetch(table_, batch, row, rows);
                table_.end();
                zero_points_.begin_rows(table_, row, rows);
                for (int64_t panel = 0; panel * kPanelColumns < shape_.columns; panel++) {
                    multiply_panel(batch, row, rows, panel);
                }
            }
        }
    }

private:
    // Returns the rows in a block.
    int64_t reserve() {
        const int64_t most_rows =
            std::clamp(kRowBlockSize / std::max<int64_t>(table_.row_size(), 1), kLeastBlockRows,
                       kMostBlockRows);
        const int64_t blocks = ceil_div(shape_.rows, most_rows);
        const int64_t rows =
            std::min<int64_t>(round_up(ceil_div(shape_.rows, blocks), kTileRows), shape_.rows);

        // A stretch is part of a long segment, or several whole ones.
        const int64_t steps = table_.segment_steps();
        stretch_steps_ = std::min(steps, kStretchSteps);
        if (steps > 0 && steps < kStretchSteps) {
            const int64_t stretches = ceil_div(table_.segments(), (kStretchSteps + 64) / steps);
            stretch_segments_ = ceil_div(table_.segments(), stretches);
        }

        table_.reserve(rows, zero_points_.padding());
        weights_.reserve(stretch_segments_ * stretch_steps_ * step_length_,
                         ceil_div(shape_.rows, rows));
        zero_points_.reserve(table_, rows);
        epilogue_.reserve(rows * kPanelColumns);
        sums_ = instruction_.scratch.allocate(rows * kPanelColumns * 4);
        return rows;
    }

    // The stretch after this one, as far as prefetching needs to know. It has no rows at the end.
    Stretch following(const Stretch& stretch, bool last_rows) const {
        Stretch next = {stretch.batch, stretch.panel, stretch.first_row + stretch.rows, 0};
        if (next.first_row == k_) {
            next.first_row = 0;
            if (++next.panel * kPanelColumns >= shape_.columns) {
                next.panel = 0;
                next.batch += last_rows;
            }
        }
        if (next.batch < shape_.batch) {
            next.rows =
                std::min(stretch_segments_ * stretch_steps_ * step_length_, k_ - next.first_row);
        }
        return next;
    }

    void multiply_panel(int64_t batch, int64_t row, int64_t rows, int64_t panel) {
        const int64_t column = panel * kPanelColumns;
        GemmBlock block{};
        block.rows = rows;
        block.columns = std::min(kPanelColumns, shape_.columns - column);
        block.sums = sums_;
        EpilogueBlock& epilogue = epilogue_.begin(batch, row, column, rows, block.columns);
        zero_points_.begin_panel(epilogue, batch, column);

        const int64_t segment_steps = table_.segment_steps();
        Stretch stretch = {batch, panel, 0, 0};
        int64_t segment = 0;
        while (!block.epilogue) {
            block.a = table_.pointers() + segment * rows;
            block.segments = std::min(stretch_segments_, table_.segments() - segment);
            block.steps = std::min(stretch_steps_, segment_steps - block.first_step);
            stretch.rows =
                std::min(block.segments * block.steps * step_length_, k_ - stretch.first_row);
            if (stretch.first_row + stretch.rows == k_) {
                block.epilogue = &epilogue;
            }
            const Product product = weights_.fetch(block, stretch, row == 0);
            block.next_b_size = 0;
            weights_.prefetch(block, following(stretch, row + rows == shape_.rows));
            zero_points_.add_column_sums(block);
            instruction_.kernels.gemm(block, product);

            block.resume = true;
            stretch.first_row += stretch.rows;
            block.first_step += block.steps;
            if (block.first_step == segment_steps) {
                block.first_step = 0;
                segment += block.segments;
            }
        }
        epilogue_.end();
    }

    Instruction& instruction_;
    MatrixShape shape_;
    int64_t k_;
    Weights weights_;
    int64_t step_length_;
    RowTable table_;
    ZeroPoints zero_points_;
    Epilogue epilogue_;
    int64_t stretch_steps_ = 0;
    int64_t stretch_segments_ = 1;
    std::byte* sums_ = nullptr;
};

}  // namespace

FormatSet left_formats(const vnpu_tensor_matrix& b) {
    const uint32_t format = is_packed(b.format) ? b.format : packed_format(b.format);
    return product_of(format) == Product::int8 ? kBytes : kFloats;
}

int32_t* load_zero_points(Instruction& instruction, const vnpu_tensor_vector& vector,
                          uint32_t format, uint64_t count) {
    instruction.require(kBytes.contains(format) || vector.format == VNPU_FORMAT_NONE,
                        vector.format);
    int32_t* values = load_integers(instruction, vector, count);
    for (uint64_t i = 0; values && i < count; i++) {
        const int32_t byte = values[i] & 0xff;
        values[i] = format == VNPU_FORMAT_I8 && byte > 127 ? byte - 256 : byte;
    }
    return values;
}

void gemm(Instruction& instruction, const GemmProblem& problem, RowSource& source) {
    Gemm engine(instruction, problem);
    if (instruction.has_output()) {
        engine.run(source);
    }
}

}  // namespace vnpu::datapath
