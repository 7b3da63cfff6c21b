// SPDX-License-Identifier: MIT
#include "datapath/operand.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace vnpu::datapath {
namespace {

constexpr int64_t max_span = VNPU_TENSOR_MAX_SPAN;
constexpr size_t max_axes = VNPU_TENSOR_MAX_RANK + 1;

// Gaps shorter than a page are translated along with their neighbours. Longer ones are skipped, so
// translation costs at most a page for each element, however far apart they lie.
constexpr int64_t longest_covered_gap = 4096;

// Whether count * stride, which is then in `distance`, stays within the largest span.
bool reach(uint64_t count, int64_t stride, int64_t& distance) {
    return !__builtin_mul_overflow(count, stride, &distance) && distance >= -max_span &&
           distance <= max_span;
}

const vnpu_tensor_matrix& checked(Instruction& instruction, const vnpu_tensor_matrix& matrix,
                                  FormatSet formats) {
    instruction.require_format(matrix.format, formats);
    instruction.require_zero(matrix.block_size);
    return matrix;
}

void* load_vector(Instruction& instruction, const vnpu_tensor_vector& vector, uint32_t format,
                  uint64_t count, uint64_t first) {
    instruction.require_format(vector.format, computed_formats | no_format);
    if (vector.format == VNPU_FORMAT_NONE || !instruction.has_output()) {
        return nullptr;
    }
    const Axis axes[] = {{count, vector.stride, first}};
    const Operand operand(instruction, vector.address, vector.format, axes, Access::read);
    const auto length = static_cast<int64_t>(count);
    auto* values = instruction.scratch.allocate<uint32_t>(length + VNPU_PANEL_COLUMNS);
    operand.load({0, 1, length, 0, vector.stride}, {values, format});
    std::fill_n(values + length, VNPU_PANEL_COLUMNS, 0);
    return values;
}

}  // namespace

Operand::Operand(Instruction& instruction, const uint64_t& address, uint32_t format,
                 std::span<const Axis> axes, Access access, Coverage coverage)
    : instruction_(&instruction),
      origin_(address),
      format_(format),
      access_(access),
      size_(size_of(format)),
      high_(size_) {
    if (!present()) {
        return;
    }
    instruction.require((address & (size_ - 1)) == 0, address);
    bool empty = !instruction.has_output();
    uint64_t elements = 1;
    for (const Axis& axis : axes) {
        int64_t stride = 0;
        int64_t skipped = 0;
        int64_t last = 0;
        instruction.require(reach(size_, axis.stride, stride) &&
                                reach(axis.first, stride, skipped) &&
                                reach(std::max<uint64_t>(axis.count, 1) - 1, stride, last),
                            address);
        origin_ += skipped;
        (last < 0 ? low_ : high_) += last;
        empty |= axis.count == 0;
        elements *= stride != 0 ? axis.count : 1;
    }
    if (empty) {
        return;
    }
    instruction.require(high_ - low_ <= max_span && origin_ + low_ < origin_ + high_, address);

    const Extent first = translate(low_);
    if (first.end == high_) {
        base_ = first.host;
    } else {
        extents_.emplace(first.end, first);
    }
    if (coverage == Coverage::whole) {
        instruction.result.bytes += elements * size_;
        if (needs_cover()) {
            Axis copy[max_axes];
            std::copy(axes.begin(), axes.end(), copy);
            cover_axes(0, {copy, axes.size()});
        }
    }
}

Operand::Extent Operand::translate(int64_t start) const {
    const bool write = access_ == Access::write;
    const auto wanted = static_cast<uint64_t>(high_ - start);
    const std::span<std::byte> piece = instruction_->translate(origin_ + start, wanted, write);
    const auto length = static_cast<int64_t>(std::min(piece.size(), wanted)) & -size_;
    if (length == 0) {
        const uint64_t missing = origin_ + start + piece.size();
        if (!piece.empty()) {
            // The mapping ends inside an element. Let the memory record that as the cause.
            instruction_->translate(missing, 1, write);
        }
        throw Fault{Status::memory_fault, missing};
    }
    return {start, start + length, piece.data()};
}

void Operand::cover_bytes(int64_t start, int64_t end) {
    while (start < end) {
        auto next = extents_.upper_bound(start);
        if (next == extents_.end() || next->second.start > start) {
            Extent extent = translate(start);
            // The page tables may have changed since the next extent was found. It stands.
            if (next != extents_.end()) {
                extent.end = std::min(extent.end, next->second.start);
            }
            next = extents_.emplace_hint(next, extent.end, extent);
        }
        start = next->first;
    }
}

// The strides are positive, in bytes, and largest first.
void Operand::cover_sorted(int64_t start, std::span<const Axis> axes) {
    int64_t span = size_;
    bool dense = true;
    for (size_t i = axes.size(); i-- > 0;) {
        dense &= axes[i].stride <= span + longest_covered_gap;
        span += axes[i].stride * static_cast<int64_t>(axes[i].count - 1);
    }
    if (dense) {
        return cover_bytes(start, start + span);
    }
    for (uint64_t i = 0; i < axes[0].count; ++i, start += axes[0].stride) {
        cover_sorted(start, axes.subspan(1));
    }
}

void Operand::cover_axes(int64_t offset, std::span<Axis> axes) {
    int64_t start = offset * size_;
    for (Axis& axis : axes) {
        const int64_t stride = axis.count > 1 ? axis.stride * size_ : 0;
        start += stride < 0 ? stride * static_cast<int64_t>(axis.count - 1) : 0;
        axis = {stride != 0 ? axis.count : 1, std::abs(stride)};
    }
    std::sort(axes.begin(), axes.end(), [](Axis a, Axis b) { return a.stride > b.stride; });
    cover_sorted(start, axes);
}

void Operand::cover(const Plane& plane) {
    if (needs_cover()) {
        Axis axes[] = {{static_cast<uint64_t>(plane.rows), plane.row_stride},
                       {static_cast<uint64_t>(plane.columns), plane.column_stride}};
        cover_axes(plane.offset, axes);
    }
}

const Operand::Extent& Operand::extent_at(int64_t byte) const {
    return extents_.upper_bound(byte)->second;
}

std::byte* Operand::find_in_extents(const Plane& plane) const {
    const int64_t down = (plane.rows - 1) * plane.row_stride;
    const int64_t across = (plane.columns - 1) * plane.column_stride;
    const int64_t low = plane.offset + std::min<int64_t>(down, 0) + std::min<int64_t>(across, 0);
    const int64_t high = plane.offset + std::max<int64_t>(down, 0) + std::max<int64_t>(across, 0);
    const Extent& extent = extent_at(low * size_);
    return high * size_ < extent.end ? extent.host + (plane.offset * size_ - extent.start)
                                     : nullptr;
}

// Calls visit(elements, first row, first column, rows, columns) for parts that lie in one extent.
template <typename Visit>
void Operand::for_each_piece(const Plane& plane, const Visit& visit) const {
    if (plane.rows == 0 || plane.columns == 0) {
        return;
    }
    const int64_t row_stride = plane.row_stride * size_;
    const int64_t stride = plane.column_stride * size_;
    if (std::byte* data = find(plane)) {
        return visit({Strided{data, row_stride, stride}, format_}, 0, 0, plane.rows, plane.columns);
    }
    for (int64_t row = 0; row < plane.rows; ++row) {
        for (int64_t column = 0; column < plane.columns;) {
            const int64_t byte = plane.offset * size_ + row * row_stride + column * stride;
            const Extent& extent = extent_at(byte);
            const int64_t room = stride > 0 ? extent.end - size_ - byte : byte - extent.start;
            int64_t count = plane.columns - column;
            if (stride != 0) {
                count = std::min(count, room / std::abs(stride) + 1);
            }
            visit({Strided{extent.host + (byte - extent.start), 0, stride}, format_}, row, column,
                  1, count);
            column += count;
        }
    }
}

void Operand::load(const Plane& plane, const HostPlane& to) const {
    for_each_piece(plane, [&](const HostPlane& piece, int64_t row, int64_t column, int64_t rows,
                              int64_t columns) {
        transfer(instruction_->kernels, to.from(row, column), piece, rows, columns);
    });
}

void Operand::store(const Plane& plane, const HostPlane& from) const {
    for_each_piece(plane, [&](const HostPlane& piece, int64_t row, int64_t column, int64_t rows,
                              int64_t columns) {
        transfer(instruction_->kernels, piece, from.from(row, column), rows, columns);
    });
}

Rows Operand::target(const Plane& plane, uint32_t format, std::byte* staging) const {
    if (format == format_ && (plane.column_stride == 1 || plane.columns == 1) && plane.rows > 0 &&
        plane.columns > 0) {
        if (std::byte* data = find(plane)) {
            return {data, plane.row_stride * size_};
        }
    }
    return {staging, plane.columns * size_of(format)};
}

void Operand::commit(const Plane& plane, uint32_t format, Rows rows,
                     const std::byte* staging) const {
    if (rows.data == staging) {
        store(plane, {rows, format});
    }
}

Rows Operand::read(const Plane& plane, uint32_t format, std::byte* staging) const {
    Rows rows = target(plane, format, staging);
    if (rows.data == staging) {
        Plane distinct = plane;
        if (plane.row_stride == 0) {
            distinct.rows = std::min<int64_t>(plane.rows, 1);
            rows.stride = 0;
        }
        load(distinct, {rows, format});
    }
    return rows;
}

Operand view_operand(Instruction& instruction, const vnpu_tensor_view& view, FormatSet formats,
                     const vnpu_tensor_shape& shape, Access access) {
    instruction.require_format(view.format, formats);
    instruction.require_zero(view.reserved);
    Axis axes[VNPU_TENSOR_MAX_RANK];
    for (uint32_t axis = 0; axis < shape.rank; ++axis) {
        axes[axis] = {shape.extent[axis], view.stride[axis]};
    }
    return {instruction, view.address, view.format, {axes, shape.rank}, access};
}

MatrixOperand::MatrixOperand(Instruction& instruction, const vnpu_tensor_matrix& matrix,
                             FormatSet formats, const MatrixShape& shape, Access access)
    : Operand(instruction, matrix.address, checked(instruction, matrix, formats).format,
              std::array<Axis, 3>{{{shape.batch, matrix.batch_stride},
                                   {shape.rows, matrix.row_stride, shape.first_row},
                                   {shape.columns, matrix.column_stride}}},
              access),
      matrix_(matrix) {}

float* load_floats(Instruction& instruction, const vnpu_tensor_vector& vector, uint64_t count,
                   uint64_t first) {
    return static_cast<float*>(load_vector(instruction, vector, VNPU_FORMAT_F32, count, first));
}

int32_t* load_integers(Instruction& instruction, const vnpu_tensor_vector& vector, uint64_t count) {
    return static_cast<int32_t*>(load_vector(instruction, vector, VNPU_FORMAT_I32, count, 0));
}

}  // namespace vnpu::datapath
