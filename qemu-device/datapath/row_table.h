// SPDX-License-Identifier: MIT
// A block of rows of the left matrix, as pointers for the GEMM kernel.
//
// A row is made of equal segments: one for MATMUL, and for CONV one for each tap or line of the
// window. A segment is used where it lies, unless it straddles two extents or the edge of the
// image. Rows that need converting, or whose segments are too short to be worth a pointer each, are
// copied whole and become a single segment.
#pragma once

#include "datapath/operand.h"

namespace vnpu::datapath {

struct RowLayout {
    uint32_t format;
    int64_t segments;
    int64_t segment_length;
    int64_t element_stride;  // within a segment
};

class RowTable {
public:
    RowTable(Instruction& instruction, const RowLayout& layout, Product product);

    int64_t row_size() const { return row_size_; }
    int64_t segments() const { return in_place_ ? layout_.segments : 1; }
    int64_t segment_steps() const { return row_size_ / segments() / 4; }
    const std::byte* const* pointers() const { return pointers_; }

    // Must come first. A padding element is `padding` in each byte.
    void reserve(int64_t rows, uint8_t padding);

    // Between begin() and end(), each element of each row is set or padded, once.
    void begin(int64_t rows);
    void set(int64_t row, int64_t column, const Operand& from, const Plane& plane);
    void pad(int64_t row, int64_t column, int64_t rows, int64_t columns);
    void end();

    // Of a row of 8-bit elements, which end() has made unsigned.
    uint32_t sum_of_row(int64_t row) const;

private:
    std::byte* staging_at(int64_t row, int64_t column) const {
        return staging_ + row * row_size_ + column * element_size_;
    }
    void point(int64_t row, int64_t segment, int64_t rows, const std::byte* first, int64_t stride);
    template <typename Whole, typename Part>
    void for_each_segment(int64_t row, int64_t column, int64_t rows, int64_t columns,
                          const Whole& whole, const Part& part);

    Instruction& instruction_;
    RowLayout layout_;
    uint32_t format_;  // as the kernel reads it, but for the sign of bytes
    int64_t element_size_;
    int64_t segment_size_;
    int64_t row_size_;  // padded to whole steps
    bool in_place_;
    uint8_t padding_ = 0;
    int64_t rows_ = 0;
    const std::byte** pointers_ = nullptr;  // [segment][row]
    std::byte* staging_ = nullptr;
    std::byte* padding_segment_ = nullptr;
};

}  // namespace vnpu::datapath
