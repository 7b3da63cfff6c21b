// SPDX-License-Identifier: MIT
#include "datapath/loop.h"

#include <cstdlib>
#include <utility>

namespace vnpu::datapath {
namespace {

// Rows in a tile that is being transposed, so that it uses whole cache lines on both sides.
constexpr int64_t transpose_rows = 32;

}  // namespace

uint64_t count_elements(const Instruction& instruction, const vnpu_tensor_shape& shape) {
    instruction.require(shape.rank <= VNPU_TENSOR_MAX_RANK, shape.rank);
    instruction.require_zero(shape.reserved);
    uint64_t elements = 1;
    for (uint32_t axis = 0; axis < shape.rank; ++axis) {
        elements = vnpu_work_product(elements, shape.extent[axis]);
    }
    return elements;
}

Loop::Loop(const vnpu_tensor_shape& shape, std::initializer_list<const vnpu_tensor_view*> views,
           Order order)
    : order_(order) {
    for (uint32_t axis = 0; axis < shape.rank; ++axis) {
        LoopAxis& to = axes_[VNPU_TENSOR_MAX_RANK - shape.rank + axis];
        to.count = shape.extent[axis];
        size_t operand = 0;
        for (const vnpu_tensor_view* view : views) {
            const bool used = view->format != VNPU_FORMAT_NONE && to.count > 1;
            to.strides[operand++] = used ? view->stride[axis] : 0;
        }
    }
    if (order == Order::any) {
        std::sort(axes_.begin(), axes_.end(), [](const LoopAxis& a, const LoopAxis& b) {
            return std::abs(a.strides[0]) > std::abs(b.strides[0]);
        });
    }
    merge_axes(order == Order::keep_planes ? 2 : (order == Order::keep_rows ? 1 : 0));
    if (order == Order::any) {
        choose_rows();
    }
}

// Joins each axis that continues the next one, and moves the rest to the end.
void Loop::merge_axes(size_t fixed) {
    size_t last = axes_.size() - 1 - fixed;
    for (size_t axis = last; axis-- > 0;) {
        const LoopAxis outer = std::exchange(axes_[axis], {});
        LoopAxis& inner = axes_[last];
        const auto continues = [&](int64_t outer_stride, int64_t inner_stride) {
            return outer_stride == inner_stride * inner.count;
        };
        if (inner.count == 1) {
            inner = outer;
        } else if (outer.count == 1 || std::equal(outer.strides.begin(), outer.strides.end(),
                                                  inner.strides.begin(), continues)) {
            inner.count *= outer.count;
        } else {
            axes_[--last] = outer;
        }
    }
}

// If an input is not contiguous along the columns, the rows become the axis along which it is.
void Loop::choose_rows() {
    for (size_t operand = 1; operand < max_operands; ++operand) {
        for (size_t axis = 0; axis <= row_axis && std::abs(column_stride(operand)) > 1; ++axis) {
            if (axes_[axis].strides[operand] == 1) {
                return std::swap(axes_[axis], axes_[row_axis]);
            }
        }
    }
}

bool Loop::transposes() const {
    for (size_t operand = 0; operand < max_operands; ++operand) {
        if (axes_[row_axis].strides[operand] == 1 && std::abs(column_stride(operand)) > 1) {
            return true;
        }
    }
    return false;
}

void Loop::limit_tiles(int64_t elements) {
    const int64_t least_rows =
        order_ != Order::row_major && transposes() ? std::min(rows(), transpose_rows) : 1;
    const bool whole_rows = order_ == Order::keep_rows || order_ == Order::keep_planes;
    const int64_t widest = whole_rows ? columns() : elements / least_rows / 16 * 16;
    tile_columns_ = std::max<int64_t>(std::min(columns(), widest), 1);
    tile_rows_ = std::clamp(elements / tile_columns_, least_rows, rows());
}

Loop::Tile Loop::tile_at(const Offsets& offsets, int64_t row, int64_t column) const {
    Tile tile;
    tile.first_row = row;
    tile.rows = std::min(tile_rows_, rows() - row);
    tile.columns = std::min(tile_columns_, columns() - column);
    for (size_t operand = 0; operand < max_operands; ++operand) {
        const int64_t row_stride = axes_[row_axis].strides[operand];
        const int64_t stride = column_stride(operand);
        tile.planes[operand] = {offsets[operand] + row * row_stride + column * stride, tile.rows,
                                tile.columns, row_stride, stride};
    }
    return tile;
}

bool Loop::advance(std::array<int64_t, row_axis>& index, Offsets& offsets) const {
    for (size_t axis = row_axis; axis-- > 0;) {
        const bool wraps = ++index[axis] == axes_[axis].count;
        const int64_t steps = wraps ? 1 - std::exchange(index[axis], 0) : 1;
        for (size_t operand = 0; operand < max_operands; ++operand) {
            offsets[operand] += steps * axes_[axis].strides[operand];
        }
        if (!wraps) {
            return true;
        }
    }
    return false;
}

}  // namespace vnpu::datapath
