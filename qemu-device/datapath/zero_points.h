// SPDX-License-Identifier: MIT
// The zero points of 8-bit products.
#pragma once

#include "datapath/gemm.h"

namespace vnpu::datapath {

// Like load_integers(), but the values wrap to `format`, which is I8 or U8 if there are any.
int32_t* load_zero_points(Instruction& instruction, const vnpu_tensor_vector& vector,
                          uint32_t format, uint64_t count);

// The GEMM kernel multiplies unsigned `a` by signed `b`. This supplies what turns its sums into
// those of (a - a_zero_point) * (b - b_zero_point). For floats it does nothing.
class ZeroPoints {
public:
    ZeroPoints(Instruction& instruction, const GemmProblem& problem, uint32_t packed_format);

    // An element of `a`, in its own format, that adds nothing to a sum.
    uint8_t padding() const { return (a_ ? a_[0] : 0) - a_shift_; }

    // In the order of the loops: once, for each block of rows, for each panel, for each stretch.
    void reserve(const RowTable& table, int64_t rows);
    void begin_rows(const RowTable& table, int64_t first_row, int64_t rows) const;
    void begin_panel(EpilogueBlock& block, int64_t batch, int64_t column) const;
    void add_column_sums(GemmBlock block) const;

private:
    int32_t* shifted(int32_t* values, int64_t count, int32_t shift) const;

    Instruction& instruction_;
    uint32_t k_;
    int32_t a_shift_;
    int64_t a_stride_;      // between rows
    int64_t b_stride_;      // between matrices
    int32_t* a_ = nullptr;  // as the kernel sees the operands; null if all zero
    int32_t* b_ = nullptr;
    int32_t* row_zero_points_ = nullptr;
    int32_t* row_sums_ = nullptr;
    int32_t* column_sums_ = nullptr;
    const std::byte** ones_ = nullptr;
};

}  // namespace vnpu::datapath
