// SPDX-License-Identifier: MIT
// The cache blocking that MATMUL and CONV share.
//
// For each block of rows, each panel is multiplied a stretch of k at a time. The stretch stays in
// the second-level cache while all the rows pass it, and meanwhile the next one is prefetched.
#pragma once

#include "datapath/row_table.h"

namespace vnpu::datapath {

// Where the rows of the left matrix come from.
class RowSource {
public:
    // Sets or pads rows [0, rows) of the table.
    virtual void fetch(RowTable& table, int64_t batch, int64_t first_row, int64_t rows) = 0;

protected:
    ~RowSource() = default;
};

struct GemmProblem {
    MatrixShape shape;  // of the output
    RowLayout a;
    const vnpu_tensor_matrix& out;
    const vnpu_tensor_matrix& b;
    const vnpu_tensor_vector& a_zero_point;
    const vnpu_tensor_vector& b_zero_point;
    const vnpu_tensor_epilogue& epilogue;
    bool is_convolution;  // with one zero point for `a`, and vectors by column for each matrix
};

// Checks and translates the problem's operands, and multiplies.
void gemm(Instruction& instruction, const GemmProblem& problem, RowSource& source);

}  // namespace vnpu::datapath
