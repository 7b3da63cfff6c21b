// SPDX-License-Identifier: MIT
#include "datapath/weights.h"

namespace vnpu::datapath {
namespace {

// Up to this many rows of `a`, packing a stretch costs more than it saves.
constexpr int64_t most_rows_unpacked = 12;

}  // namespace

FormatSet left_formats(const vnpu_tensor_matrix& b) {
    const bool has_bytes = is_packed(b.format) ? product_of(b.format) == Product::int8
                                               : byte_formats.contains(b.format);
    return has_bytes ? byte_formats : float_formats;
}

Weights::Weights(Instruction& instruction, const vnpu_tensor_matrix& matrix,
                 const MatrixShape& shape)
    : instruction_(instruction),
      shape_(shape),
      format_(is_packed(matrix.format) ? matrix.format : vnpu_packed_format(matrix.format)),
      block_size_(matrix.block_size) {
    if (is_packed(matrix.format)) {
        packed_.emplace(instruction, matrix, shape, Access::read);
    } else {
        plain_.emplace(instruction, matrix, float_formats | byte_formats, shape, Access::read);
    }
}

int64_t Weights::size_of_rows(int64_t rows) const {
    return static_cast<int64_t>(vnpu_panel_size(format_, rows, block_size_));
}

void Weights::reserve(int64_t longest_stretch, int64_t passes) {
    keeps_panels_ = plain_ && passes > 1;
    staging_ = instruction_.scratch.allocate(
        keeps_panels_ ? ceil_div(shape_.columns, panel_columns) * size_of_rows(shape_.rows)
                      : size_of_rows(longest_stretch));
    if (format_ == VNPU_FORMAT_PACKED_Q4) {
        unpacked_ = instruction_.scratch.allocate(longest_stretch * panel_columns * 4);
    }
}

void Weights::fetch_plain(GemmBlock& block, const Stretch& stretch, bool first_pass) const {
    const Plane plane = plain_->plane(stretch.batch, stretch.first_row,
                                      stretch.panel * panel_columns, stretch.rows, block.columns);
    const bool is_like_panel = step_length(product_of(format_)) == 1 && plane.column_stride == 1 &&
                               plane.columns % 16 == 0 && plane.rows > 0;
    const bool is_compact = plane.row_stride == plane.columns;
    if (!keeps_panels_ && is_like_panel && (block.rows <= most_rows_unpacked || is_compact)) {
        block.b = plain_->find(plane);
        if (block.b) {
            block.b_stride = plane.row_stride * size_of(plain_->format());
            return;
        }
    }
    std::byte* panel = staging_;
    if (keeps_panels_) {
        panel += stretch.panel * size_of_rows(shape_.rows) + size_of_rows(stretch.first_row);
    }
    if (first_pass) {
        pack_stretch(instruction_.kernels, panel, format_, *plain_, plane);
    }
    block.b = panel;
}

Product Weights::fetch(GemmBlock& block, const Stretch& stretch, bool first_pass) const {
    const Product product = product_of(format_);
    block.b_stride = panel_columns * (product == Product::f16 ? 2 : 4);
    block.block_size = block_size_;
    if (plain_) {
        fetch_plain(block, stretch, first_pass);
        return product;
    }
    const Plane bytes =
        packed_->stretch(stretch.batch, stretch.panel, stretch.first_row, stretch.rows);
    block.b = packed_->read(bytes, VNPU_FORMAT_U8, staging_).data;
    if (product != Product::q4 || block.rows == 1) {
        return product;
    }
    instruction_.kernels.unpack_q4(unpacked_, block.b, stretch.rows, block_size_);
    block.b = unpacked_;
    return Product::f32;
}

void Weights::prefetch(GemmBlock& block, const Stretch& stretch) const {
    if (packed_ && stretch.rows > 0) {
        const Plane bytes =
            packed_->stretch(stretch.batch, stretch.panel, stretch.first_row, stretch.rows);
        block.next_b = packed_->find(bytes);
        block.next_b_size = block.next_b ? bytes.columns : 0;
    }
}

}  // namespace vnpu::datapath
