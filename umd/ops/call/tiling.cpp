// SPDX-License-Identifier: MIT
#include "ops/call/tiling.h"

#include <algorithm>

#include "ops/call/errors.h"

namespace vnpu::ops {
namespace {

bool is_packed(const vnpu_tensor_matrix& matrix) {
    return matrix.format >= VNPU_FORMAT_PACKED_F32;
}

}  // namespace

TilingBuilder::TilingBuilder(const void* program, Tiling& tiling)
    : program_(static_cast<const char*>(program)), tiling_(tiling) {
    tiling_.tiles_per_block = 1;
}

TilingBuilder& TilingBuilder::loop(int64_t extent, int64_t step, Order order) {
    extent_ = extent;
    step_ = std::min(step, extent);
    if (step_ == extent_) {
        return *this;
    }
    const int64_t count = ceil_div(extent, step);
    check_limit("the number of tiles", count, UINT32_MAX);
    if (tiling_.loop_count == Tiling::max_loops) {
        throw std::logic_error("a tiling has too many loops");
    }
    tiling_.loops[tiling_.loop_count++] = {static_cast<uint32_t>(count), 0};
    if (order == Order::sequential) {
        check_limit("the number of tiles", count, UINT32_MAX / tiling_.tiles_per_block);
        tiling_.tiles_per_block *= count;
    } else {
        blocks_ *= count;
    }
    return *this;
}

TilingBuilder& TilingBuilder::add_patch(const void* field, Patch::Kind kind, int64_t value) {
    if (step_ == extent_ || value == 0) {
        return *this;
    }
    if (patch_count_ == Tiling::max_patches) {
        throw std::logic_error("a tiling has too many patches");
    }
    const auto offset = static_cast<uint64_t>(static_cast<const char*>(field) - program_);
    tiling_.patches[patch_count_++] = {offset, kind, value};
    ++tiling_.loops[tiling_.loop_count - 1].patch_count;
    return *this;
}

TilingBuilder& TilingBuilder::extent(uint32_t& field) {
    field = step_;
    return add_patch(&field, Patch::last_extent, step_ == 0 ? 0 : extent_ % step_);
}

TilingBuilder& TilingBuilder::advance(uint64_t& field, int64_t per_index) {
    return add_patch(&field, Patch::advance_64, per_index * step_);
}

TilingBuilder& TilingBuilder::advance(int64_t& field, int64_t per_index) {
    return add_patch(&field, Patch::advance_64, per_index * step_);
}

TilingBuilder& TilingBuilder::advance(uint32_t& field, int64_t per_index) {
    return add_patch(&field, Patch::advance_32, per_index * step_);
}

TilingBuilder& TilingBuilder::advance(vnpu_tensor_vector& vector, int64_t elements_per_index) {
    return advance(vector.address,
                   elements_per_index * vector.stride * vnpu_format_size(vector.format));
}

TilingBuilder& TilingBuilder::advance_per_tile(uint64_t& field, int64_t bytes) {
    return add_patch(&field, Patch::advance_64, bytes);
}

TilingBuilder& TilingBuilder::advance_batch(vnpu_tensor_matrix& matrix) {
    const int64_t unit = is_packed(matrix) ? 1 : vnpu_format_size(matrix.format);
    return advance(matrix.address, matrix.batch_stride * unit);
}

TilingBuilder& TilingBuilder::advance_rows(vnpu_tensor_matrix& matrix) {
    if (is_packed(matrix)) {
        const uint64_t bytes = vnpu_panel_size(matrix.format, step_, matrix.block_size);
        return advance_per_tile(matrix.address, static_cast<int64_t>(bytes));
    }
    return advance(matrix.address, matrix.row_stride * vnpu_format_size(matrix.format));
}

TilingBuilder& TilingBuilder::advance_columns(vnpu_tensor_matrix& matrix) {
    if (is_packed(matrix)) {
        return advance_per_tile(matrix.address, step_ / VNPU_PANEL_COLUMNS * matrix.column_stride);
    }
    return advance(matrix.address, matrix.column_stride * vnpu_format_size(matrix.format));
}

void TilingBuilder::cover(const Dims& shape, ShapeCut cut,
                          std::initializer_list<vnpu_tensor_shape*> fields,
                          std::initializer_list<Operand> operands, Order order) {
    for (const Operand& operand : operands) {
        operand.field = to_operand(operand.view, cut.axis);
    }
    for (int axis = cut.axis; axis >= 0; --axis) {
        loop(shape[axis], axis == cut.axis ? cut.step : 1, order);
        for (const Operand& operand : operands) {
            advance(operand.field.address, operand.view.byte_stride(axis));
        }
        if (axis == cut.axis) {
            for (vnpu_tensor_shape* field : fields) {
                field->rank = shape.size() - cut.axis;
                std::copy(shape.begin() + cut.axis, shape.end(), field->extent);
                extent(field->extent[0]);
            }
        }
    }
}

vnpu_tensor_view to_operand(const View& view, int first_axis) {
    vnpu_tensor_view operand{view.address, view.format};
    if (view) {
        std::copy(view.strides.begin() + first_axis, view.strides.end(), operand.stride);
    }
    return operand;
}

}  // namespace vnpu::ops
