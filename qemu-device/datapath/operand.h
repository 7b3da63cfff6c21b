// SPDX-License-Identifier: MIT
// An operand's elements in device memory: checked, translated once, and then reached in place
// wherever they lie in one extent of host memory.
#pragma once

#include <map>
#include <span>

#include "datapath/instruction.h"
#include "datapath/transfer.h"

namespace vnpu::datapath {

// Rows and columns within an operand. The offset and strides count elements.
struct Plane {
    int64_t offset;
    int64_t rows;
    int64_t columns;
    int64_t row_stride;
    int64_t column_stride;
};

// `count` indices from `first` on. An operand's offsets are relative to the first ones.
struct Axis {
    uint64_t count;
    int64_t stride;
    uint64_t first = 0;
};

enum class Access : uint8_t { read, write };

// An operand that is too large to translate whole has each plane covered before it is used.
enum class Coverage : uint8_t { whole, on_request };

class Operand {
public:
    Operand() = default;

    // `address` is the descriptor's field, which a fault blames. With VNPU_FORMAT_NONE the operand
    // is absent.
    Operand(Instruction& instruction, const uint64_t& address, uint32_t format,
            std::span<const Axis> axes, Access access, Coverage coverage = Coverage::whole);

    bool present() const { return format_ != VNPU_FORMAT_NONE; }
    uint32_t format() const { return format_; }

    bool needs_cover() const { return !base_; }
    void cover(const Plane& plane);

    // The first element, if the whole plane lies in one extent; otherwise null.
    std::byte* find(const Plane& plane) const {
        return base_ ? base_ + (plane.offset * size_ - low_) : find_in_extents(plane);
    }

    void load(const Plane& plane, const HostPlane& to) const;
    void store(const Plane& plane, const HostPlane& from) const;

    // The plane as rows of `format`: in place if possible, otherwise copied to `staging`.
    Rows read(const Plane& plane, uint32_t format, std::byte* staging) const;

    // Likewise for writing. What went to `staging` reaches the operand in commit().
    Rows target(const Plane& plane, uint32_t format, std::byte* staging) const;
    void commit(const Plane& plane, uint32_t format, Rows rows, const std::byte* staging) const;

private:
    // Bytes [start, end), relative to the operand's origin.
    struct Extent {
        int64_t start;
        int64_t end;
        std::byte* host;
    };

    Extent translate(int64_t start) const;
    void cover_bytes(int64_t start, int64_t end);
    void cover_axes(int64_t offset, std::span<Axis> axes);
    void cover_sorted(int64_t start, std::span<const Axis> axes);
    const Extent& extent_at(int64_t byte) const;
    std::byte* find_in_extents(const Plane& plane) const;
    template <typename Visit>
    void for_each_piece(const Plane& plane, const Visit& visit) const;

    Instruction* instruction_ = nullptr;
    uint64_t origin_ = 0;
    uint32_t format_ = VNPU_FORMAT_NONE;
    Access access_ = Access::read;
    int64_t size_ = 0;  // of an element
    int64_t low_ = 0;   // the span, like an extent's
    int64_t high_ = 0;
    std::byte* base_ = nullptr;          // byte low_, if the span is a single extent
    std::map<int64_t, Extent> extents_;  // otherwise; disjoint, by their ends
};

// These check the operand's fields, of which the format must be in `formats`.
Operand view_operand(Instruction& instruction, const vnpu_tensor_view& view, FormatSet formats,
                     const vnpu_tensor_shape& shape, Access access);

// Where an instruction's matrices lie in an operand.
struct MatrixShape {
    uint32_t batch;
    uint32_t rows;
    uint32_t columns;
    uint32_t first_row = 0;
};

class MatrixOperand : public Operand {
public:
    MatrixOperand(Instruction& instruction, const vnpu_tensor_matrix& matrix, FormatSet formats,
                  const MatrixShape& shape, Access access);

    Plane plane(int64_t batch, int64_t row, int64_t column, int64_t rows, int64_t columns) const {
        return {batch * matrix_.batch_stride + row * matrix_.row_stride +
                    column * matrix_.column_stride,
                rows, columns, matrix_.row_stride, matrix_.column_stride};
    }

private:
    const vnpu_tensor_matrix& matrix_;
};

// A vector's elements, copied to scratch and followed by a panel's worth of zeros. Null if the
// vector is absent or the instruction has no output.
float* load_floats(Instruction& instruction, const vnpu_tensor_vector& vector, uint64_t count,
                   uint64_t first = 0);
int32_t* load_integers(Instruction& instruction, const vnpu_tensor_vector& vector, uint64_t count);

}  // namespace vnpu::datapath
