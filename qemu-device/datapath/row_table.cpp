// SPDX-License-Identifier: MIT
#include "datapath/row_table.h"

#include <algorithm>
#include <cstring>

namespace vnpu::datapath {
namespace {

constexpr int64_t kShortestSegment = 64;  // bytes

uint32_t kernel_format(uint32_t format, Product product) {
    if (product == Product::int8) {
        return format;
    }
    return product == Product::bf16 ? VNPU_FORMAT_BF16 : VNPU_FORMAT_F32;
}

}  // namespace

RowTable::RowTable(Instruction& instruction, const RowLayout& layout, Product product)
    : instruction_(instruction),
      layout_(layout),
      format_(kernel_format(layout.format, product)),
      segment_size_(layout.segment_length * size_of(format_)),
      row_size_(round_up(layout.segments * segment_size_, 4)) {
    const bool is_usable = format_ == layout.format && format_ != VNPU_FORMAT_I8 &&
                           layout.element_stride == 1 && segment_size_ % 4 == 0 && row_size_ > 0;
    in_place_ = is_usable && (layout.segments == 1 ||
                              (segment_size_ >= kShortestSegment && product != Product::q4));
}

void RowTable::reserve(int64_t rows, uint8_t padding) {
    padding_ = padding;
    pointers_ = instruction_.scratch.allocate<const std::byte*>(segments() * rows);
    staging_ = instruction_.scratch.allocate(rows * row_size_);
}

void RowTable::begin(int64_t rows) {
    rows_ = rows;
    for (int64_t row = 0; !in_place_ && row < rows; row++) {
        pointers_[row] = staging_at(row, 0);
    }
}

void RowTable::set_in_place(int64_t row, int64_t segment, const Operand& from, const Plane& plane) {
    const std::byte** pointers = pointers_ + segment * rows_ + row;
    if (const std::byte* data = from.find(plane)) {
        const int64_t stride = plane.row_stride * size_of(format_);
        for (int64_t i = 0, rows = plane.rows; i < rows; i++) {
            pointers[i] = data + i * stride;
        }
        return;
    }
    for (int64_t i = 0; i < plane.rows; i++) {
        const Plane one = {plane.offset + i * plane.row_stride, 1, plane.columns, 0, 1};
        pointers[i] = from.read(one, format_, staging_at(row + i, segment)).data;
    }
}

void RowTable::set(int64_t row, int64_t segment, int64_t count, const Operand& from,
                   const Plane& plane) {
    if (!in_place_) {
        return from.load(plane, {Rows{staging_at(row, segment), row_size_}, format_});
    }
    Plane part = plane;
    part.columns = layout_.segment_length;
    for (int64_t i = 0; i < count; i++, part.offset += part.columns) {
        set_in_place(row, segment + i, from, part);
    }
}

void RowTable::pad(int64_t row, int64_t rows, int64_t segment, int64_t count) {
    if (count == 0) {
        return;
    }
    if (!in_place_) {
        for (int64_t i = 0; i < rows; i++) {
            std::memset(staging_at(row + i, segment), padding_, count * segment_size_);
        }
        return;
    }
    if (!padding_segment_) {
        padding_segment_ = instruction_.scratch.allocate(segment_size_);
        std::memset(padding_segment_, padding_, segment_size_);
    }
    for (int64_t i = 0; i < count; i++) {
        std::fill_n(pointers_ + (segment + i) * rows_ + row, rows, padding_segment_);
    }
}

void RowTable::end() {
    const int64_t used = layout_.segments * segment_size_;
    if (format_ == VNPU_FORMAT_I8) {
        instruction_.kernels.flip_signs(staging_, rows_ * row_size_);
    }
    for (int64_t row = 0; used < row_size_ && row < rows_; row++) {
        std::memset(staging_at(row, 0) + used, 0, row_size_ - used);
    }
}

uint32_t RowTable::sum_of_row(int64_t row) const {
    uint32_t sum = 0;
    for (int64_t segment = 0; segment < segments(); segment++) {
        sum +=
            instruction_.kernels.sum_bytes(pointers_[segment * rows_ + row], segment_steps() * 4);
    }
    return sum;
}

}  // namespace vnpu::datapath
