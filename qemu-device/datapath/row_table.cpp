// SPDX-License-Identifier: MIT
#include "datapath/row_table.h"

#include <algorithm>
#include <cstring>

namespace vnpu::datapath {
namespace {

constexpr int64_t shortest_segment = 32;  // bytes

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
      element_size_(size_of(format_)),
      segment_size_(layout.segment_length * element_size_),
      row_size_(round_up(layout.segments * segment_size_, 4)) {
    const bool is_usable = format_ == layout.format && format_ != VNPU_FORMAT_I8 &&
                           layout.element_stride == 1 && segment_size_ % 4 == 0 && row_size_ > 0;
    in_place_ = is_usable && (layout.segments == 1 ||
                              (segment_size_ >= shortest_segment && product != Product::q4));
}

void RowTable::reserve(int64_t rows, uint8_t padding) {
    padding_ = padding;
    pointers_ = instruction_.scratch.allocate<const std::byte*>(segments() * rows);
    staging_ = instruction_.scratch.allocate(rows * row_size_);
}

void RowTable::begin(int64_t rows) {
    rows_ = rows;
    if (!in_place_) {
        point(0, 0, rows, staging_, row_size_);
    }
}

void RowTable::point(int64_t row, int64_t segment, int64_t rows, const std::byte* first,
                     int64_t stride) {
    const std::byte** pointers = pointers_ + segment * rows_ + row;
    for (int64_t i = 0; i < rows; ++i) {
        pointers[i] = first + i * stride;
    }
}

// Calls whole(segment, column) for each segment that the columns cover and that can be used in
// place. Calls part(column, count) for the rest, which it must write to staging.
template <typename Whole, typename Part>
void RowTable::for_each_segment(int64_t row, int64_t column, int64_t rows, int64_t columns,
                                const Whole& whole, const Part& part) {
    if (columns == 0) {
        return;
    }
    if (!in_place_) {
        return part(column, columns);
    }
    const int64_t length = layout_.segment_length;
    const int64_t end = column + columns;
    for (int64_t segment = column / length; column < end; ++segment) {
        const int64_t count = std::min((segment + 1) * length, end) - column;
        if (count == length) {
            whole(segment, column);
        } else {
            part(column, count);
            point(row, segment, rows, staging_at(row, segment * length), row_size_);
        }
        column += count;
    }
}

void RowTable::set(int64_t row, int64_t first_column, const Operand& from, const Plane& plane) {
    const auto slice = [&](int64_t column, int64_t count) {
        return Plane{plane.offset + (column - first_column) * plane.column_stride, plane.rows,
                     count, plane.row_stride, plane.column_stride};
    };
    const auto whole = [&](int64_t segment, int64_t column) {
        Plane part = slice(column, layout_.segment_length);
        if (const std::byte* data = from.find(part)) {
            return point(row, segment, plane.rows, data, plane.row_stride * element_size_);
        }
        part.rows = 1;
        for (int64_t i = row; i < row + plane.rows; ++i, part.offset += plane.row_stride) {
            point(i, segment, 1, from.read(part, format_, staging_at(i, column)).data, 0);
        }
    };
    const auto copy = [&](int64_t column, int64_t count) {
        from.load(slice(column, count), {Rows{staging_at(row, column), row_size_}, format_});
    };
    for_each_segment(row, first_column, plane.rows, plane.columns, whole, copy);
}

void RowTable::pad(int64_t row, int64_t first_column, int64_t rows, int64_t columns) {
    const auto whole = [&](int64_t segment, int64_t) {
        if (!padding_segment_) {
            padding_segment_ = instruction_.scratch.allocate(segment_size_);
            std::memset(padding_segment_, padding_, segment_size_);
        }
        point(row, segment, rows, padding_segment_, 0);
    };
    const auto fill = [&](int64_t column, int64_t count) {
        for (int64_t i = row; i < row + rows; ++i) {
            std::memset(staging_at(i, column), padding_, count * element_size_);
        }
    };
    for_each_segment(row, first_column, rows, columns, whole, fill);
}

void RowTable::end() {
    const int64_t used = layout_.segments * segment_size_;
    if (format_ == VNPU_FORMAT_I8) {
        instruction_.kernels.flip_signs(staging_, rows_ * row_size_);
    }
    for (int64_t row = 0; used < row_size_ && row < rows_; ++row) {
        std::memset(staging_at(row, 0) + used, 0, row_size_ - used);
    }
}

uint32_t RowTable::sum_of_row(int64_t row) const {
    uint32_t sum = 0;
    for (int64_t segment = 0; segment < segments(); ++segment) {
        sum +=
            instruction_.kernels.sum_bytes(pointers_[segment * rows_ + row], segment_steps() * 4);
    }
    return sum;
}

}  // namespace vnpu::datapath
