// SPDX-License-Identifier: MIT
// The right matrix of a product, as stretches of panels for the GEMM kernel.
#pragma once

#include <optional>

#include "datapath/packed.h"

namespace vnpu::datapath {

// The formats that `a` may have with this `b`.
FormatSet left_formats(const vnpu_tensor_matrix& b);

// Rows [first_row, first_row + rows) of one panel.
struct Stretch {
    int64_t batch;
    int64_t panel;
    int64_t first_row;
    int64_t rows;
};

class Weights {
public:
    Weights(Instruction& instruction, const vnpu_tensor_matrix& matrix, const MatrixShape& shape);

    uint32_t format() const { return format_; }  // packed

    // Must come first. With several passes over each matrix, a plain one is packed only once.
    void reserve(int64_t longest_stretch, int64_t passes);

    // Sets the fields of `block` that describe `b`, whose rows and columns are set, and returns the
    // product to use.
    Product fetch(GemmBlock& block, const Stretch& stretch, bool first_pass) const;

    void prefetch(GemmBlock& block, const Stretch& stretch) const;

private:
    void fetch_plain(GemmBlock& block, const Stretch& stretch, bool first_pass) const;
    int64_t size_of_rows(int64_t rows) const;

    Instruction& instruction_;
    MatrixShape shape_;
    uint32_t format_;
    uint32_t block_size_;
    std::optional<PackedOperand> packed_;
    std::optional<MatrixOperand> plain_;
    bool keeps_panels_ = false;
    std::byte* staging_ = nullptr;
    std::byte* unpacked_ = nullptr;
};

}  // namespace vnpu::datapath
