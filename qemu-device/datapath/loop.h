// SPDX-License-Identifier: MIT
// Walks a shape as two-dimensional tiles of up to four operands.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>

#include "datapath/operand.h"

namespace vnpu::datapath {

// Checks the shape. Returns its number of elements, saturated.
uint64_t count_elements(const Instruction& instruction, const vnpu_tensor_shape& shape);

class Loop {
public:
    static constexpr size_t max_operands = 4;

    enum class Order : uint8_t {
        any,         // whichever suits the first view's layout
        row_major,   // as the shape says
        keep_rows,   // likewise, and the last axis stays the columns
        keep_planes  // likewise, and the last but one stays the rows
    };

    struct Tile {
        std::array<Plane, max_operands> planes;  // in the order of the views
        int64_t first_row;
        int64_t rows;
        int64_t columns;
    };

    // Merges axes where the order allows. The views have been checked, and only the last axis may
    // be empty.
    Loop(const vnpu_tensor_shape& shape, std::initializer_list<const vnpu_tensor_view*> views,
         Order order);

    int64_t rows() const { return axes_[row_axis].count; }
    int64_t columns() const { return axes_[column_axis].count; }
    int64_t column_stride(size_t operand) const { return axes_[column_axis].strides[operand]; }

    // Chooses tiles of about this many elements.
    void limit_tiles(int64_t elements);
    int64_t tile_size() const { return tile_rows_ * tile_columns_; }
    int64_t tile_rows() const { return tile_rows_; }

    template <typename Visit>
    void for_each_tile(const Visit& visit) const {
        std::array<int64_t, row_axis> index{};
        Offsets offsets{};
        do {
            for (int64_t row = 0; row < rows(); row += tile_rows_) {
                int64_t column = 0;
                do {
                    visit(tile_at(offsets, row, column));
                    column += tile_columns_;
                } while (column < columns());
            }
        } while (advance(index, offsets));
    }

private:
    // Whether some operand is contiguous down the rows rather than along them.
    bool transposes() const;

    static constexpr size_t column_axis = VNPU_TENSOR_MAX_RANK - 1;
    static constexpr size_t row_axis = VNPU_TENSOR_MAX_RANK - 2;

    using Offsets = std::array<int64_t, max_operands>;
    struct LoopAxis {
        int64_t count = 1;
        Offsets strides{};
    };

    void merge_axes(size_t fixed);
    void choose_rows();
    Tile tile_at(const Offsets& offsets, int64_t row, int64_t column) const;
    bool advance(std::array<int64_t, row_axis>& index, Offsets& offsets) const;

    std::array<LoopAxis, VNPU_TENSOR_MAX_RANK> axes_;
    Order order_;
    int64_t tile_rows_ = 1;
    int64_t tile_columns_ = 1;
};

}  // namespace vnpu::datapath
