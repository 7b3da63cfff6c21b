// SPDX-License-Identifier: MIT
#include "datapath/gemm.h"

#include <algorithm>
#include <chrono>

#include "datapath/epilogue.h"
#include "datapath/float_environment.h"
#include "datapath/weights.h"
#include "datapath/zero_points.h"

namespace vnpu::datapath {
namespace {

// 128 KiB of a panel, and a multiple of every Q4 block size.
constexpr int64_t stretch_steps = 512;
// A block of rows shares the second-level cache with two stretches, if it can.
constexpr int64_t row_block_size = 256 << 10;
constexpr int64_t least_block_rows = 132;
constexpr int64_t most_block_rows = 264;
constexpr int64_t tile_rows = 6;
// What a multiply-add takes by way of F64, at most. With a denormal, some hosts take 2 to 10 ns.
constexpr std::chrono::duration<double, std::nano> widened_product_time{1};
constexpr std::chrono::microseconds block_overhead{20};
constexpr int most_slow_blocks = 1;  // one may only have lost its CPU for a while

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
                    byte_formats.contains(problem.a.format)) {}

    void run(RowSource& source) {
        const int64_t block_rows = reserve();
        for (int64_t batch = 0; batch < shape_.batch; ++batch) {
            for (int64_t row = 0; row < shape_.rows; row += block_rows) {
                const int64_t rows = std::min(block_rows, shape_.rows - row);
                table_.begin(rows);
                source.fetch(table_, batch, row, rows);
                table_.end();
                zero_points_.begin_rows(table_, row, rows);
                for (int64_t panel = 0; panel * panel_columns < shape_.columns; ++panel) {
                    multiply_panel(batch, row, rows, panel);
                }
            }
        }
    }

private:
    // Returns the rows in a block.
    int64_t reserve() {
        const int64_t most_rows =
            std::clamp(row_block_size / std::max<int64_t>(table_.row_size(), 1), least_block_rows,
                       most_block_rows);
        const int64_t blocks = ceil_div(shape_.rows, most_rows);
        const int64_t rows =
            std::min<int64_t>(round_up(ceil_div(shape_.rows, blocks), tile_rows), shape_.rows);

        // A stretch is part of a long segment, or several whole ones.
        const int64_t steps = table_.segment_steps();
        stretch_steps_ = std::min(steps, stretch_steps);
        if (steps > 0 && steps < stretch_steps) {
            const int64_t stretches = ceil_div(table_.segments(), most_block_steps / steps);
            stretch_segments_ = ceil_div(table_.segments(), stretches);
        }

        table_.reserve(rows, zero_points_.padding());
        weights_.reserve(stretch_segments_ * stretch_steps_ * step_length_,
                         ceil_div(shape_.rows, rows));
        zero_points_.reserve(table_, rows);
        epilogue_.reserve(rows * panel_columns);
        sums_ = instruction_.scratch.allocate(rows * panel_columns * 4);
        return rows;
    }

    // The stretch after this one, as far as prefetching needs to know. It has no rows at the end.
    Stretch following(const Stretch& stretch, bool last_rows) const {
        Stretch next = {stretch.batch, stretch.panel, stretch.first_row + stretch.rows, 0};
        if (next.first_row == k_) {
            next.first_row = 0;
            if (++next.panel * panel_columns >= shape_.columns) {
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

    // Denormals throughout would make one instruction take a second. So once they slow blocks down,
    // the rest goes by way of F64. The bits are the same, so the clock cannot change a result.
    void multiply_block(GemmBlock& block, Product product) {
        block.avoids_denormals = slow_blocks_ > most_slow_blocks;
        if (block.avoids_denormals || !FloatEnvironment::may_be_slowed()) {
            return instruction_.kernels.gemm(block, product);
        }
        const auto start = std::chrono::steady_clock::now();
        instruction_.kernels.gemm(block, product);
        const int64_t products =
            block.rows * round_up(block.columns, 16) * block.segments * block.steps * step_length_;
        slow_blocks_ += std::chrono::steady_clock::now() - start >
                        block_overhead + products * widened_product_time;
    }

    void multiply_panel(int64_t batch, int64_t row, int64_t rows, int64_t panel) {
        const int64_t column = panel * panel_columns;
        GemmBlock block{};
        block.rows = rows;
        block.columns = std::min(panel_columns, shape_.columns - column);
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
            multiply_block(block, product);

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
    int slow_blocks_ = 0;
};

}  // namespace

void gemm(Instruction& instruction, const GemmProblem& problem, RowSource& source) {
    Gemm engine(instruction, problem);
    if (instruction.has_output()) {
        engine.run(source);
    }
}

}  // namespace vnpu::datapath
