// SPDX-License-Identifier: MIT
// The operands of an epilogue, and its output, handed to the SIMD path a block at a time.
#pragma once

#include "datapath/operand.h"

namespace vnpu::datapath {

// If not `allowed`, the activation must be the identity.
void check_activation(const Instruction& instruction, const vnpu_tensor_activation& activation,
                      bool allowed);

// Whether the matrices of a batch have their own parts of the vectors by column.
enum class ColumnVectors : uint8_t { shared, for_each_matrix };

class Epilogue {
public:
    Epilogue(Instruction& instruction, const vnpu_tensor_epilogue& epilogue,
             const vnpu_tensor_matrix& out, const MatrixShape& shape, ColumnVectors vectors,
             bool integer_sums);

    // Must come first, with the most elements that a block will have.
    void reserve(int64_t elements);

    // The caller adds the zero points. The block is complete after end().
    EpilogueBlock& begin(int64_t batch, int64_t row, int64_t column, int64_t rows, int64_t columns);
    void end() const;

private:
    Instruction& instruction_;
    MatrixOperand out_;
    MatrixOperand residual_;
    int64_t vector_stride_;  // between matrices
    const float* column_scale_ = nullptr;
    const float* bias_ = nullptr;
    const float* row_scale_ = nullptr;
    const int32_t* integer_bias_ = nullptr;
    std::byte* out_staging_ = nullptr;
    std::byte* residual_staging_ = nullptr;
    Plane out_plane_{};
    EpilogueBlock block_{};
};

}  // namespace vnpu::datapath
