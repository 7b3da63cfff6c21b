// SPDX-License-Identifier: MIT
// A typed view of a matrix, or of a tile of one, in any memory that a thread can reach.
#pragma once

#include <stdint.h>

#include <vnpu/hw/element_conversion.hpp>
#include <vnpu/hw/tensor_formats.h>
#include <vnpu/kernel/math.h>

namespace vnpu::kernel {

using half = _Float16;

namespace detail {

template <uint32_t size>
struct Bits;
template <>
struct Bits<1> {
    using Type = uint8_t;
};
template <>
struct Bits<2> {
    using Type = uint16_t;
};

}  // namespace detail

// A float that C++ has no type for. Tensor instructions convert it.
template <vnpu_format stored_format>
struct StoredFloat {
    static constexpr vnpu_format format = stored_format;

    explicit operator float() const {
        constexpr vnpu_element_type from = vnpu_element_type_of(format);
        constexpr vnpu_element_type to = vnpu_element_type_of(VNPU_FORMAT_F32);
        return __builtin_bit_cast(float,
                                  static_cast<uint32_t>(hw::convert_element(to, from, bits)));
    }

    typename detail::Bits<vnpu_format_size(stored_format)>::Type bits;
};

using bfloat16 = StoredFloat<VNPU_FORMAT_BF16>;

template <typename T>
constexpr vnpu_format format_of() {
    if constexpr (requires { T::format; }) {
        return T::format;
    } else {
        static_assert(sizeof(T) <= 8 && Real<decltype(T{} + 0.0f)>,
                      "tensor instructions have no such element type");
        constexpr uint32_t kind = __is_same(const T, const bool) ? VNPU_ELEMENT_BOOL
                                  : !__is_integral(T)            ? VNPU_ELEMENT_FLOAT
                                  : __is_unsigned(T)             ? VNPU_ELEMENT_UNSIGNED
                                                                 : VNPU_ELEMENT_SIGNED;
        constexpr uint32_t format = vnpu_element_type_find(kind, sizeof(T));
        return static_cast<vnpu_format>(format);
    }
}

// Owns nothing. Strides count elements; zero repeats, and a negative one runs backwards.
template <typename T>
struct TileView {
    TileView() = default;

    // Dense and row-major.
    TileView(T* first, uint32_t height, uint32_t width) : TileView(first, height, width, width) {}

    TileView(T* first, uint32_t height, uint32_t width, int64_t row_step, int64_t column_step = 1)
        : data(first),
          rows(height),
          columns(width),
          row_stride(row_step),
          column_stride(column_step) {}

    // These two suit arrays in shared memory or on the stack. The first makes one row.
    template <uint32_t width>
    TileView(T (&array)[width]) : TileView(array, 1, width) {}

    template <uint32_t height, uint32_t width>
    TileView(T (&array)[height][width]) : TileView(array[0], height, width) {}

    operator TileView<const T>() const
        requires(!__is_const(T))
    {
        return {data, rows, columns, row_stride, column_stride};
    }

    // Unchecked, like an array's.
    [[gnu::always_inline]] T& operator()(uint32_t row, uint32_t column) const {
        return data[row * row_stride + column * column_stride];
    }

    // The part that starts at (row, column), clipped to this view. It may be empty.
    TileView tile(uint32_t row, uint32_t column, uint32_t height, uint32_t width) const {
        row = min(row, rows);
        column = min(column, columns);
        return {data + row * row_stride + column * column_stride, min(height, rows - row),
                min(width, columns - column), row_stride, column_stride};
    }

    TileView row_range(uint32_t first, uint32_t count) const {
        return tile(first, 0, count, columns);
    }
    TileView column_range(uint32_t first, uint32_t count) const {
        return tile(0, first, rows, count);
    }

    TileView transposed() const { return {data, columns, rows, column_stride, row_stride}; }

    bool empty() const { return rows == 0 || columns == 0; }

    T* data = nullptr;
    uint32_t rows = 0;
    uint32_t columns = 0;
    int64_t row_stride = 0;
    int64_t column_stride = 0;
};

template <typename T, uint32_t height, uint32_t width>
TileView(T (&)[height][width]) -> TileView<T>;

// A right matrix in the layout that matmul() reads fastest. pack() makes one.
struct PackedView {
    const void* data;
    vnpu_format format;
    uint32_t rows;
    uint32_t columns;
};

// Any TileView, with its element type as a value. The default one is an absent operand.
struct TileOperand {
    TileOperand() = default;

    template <typename T>
    TileOperand(const TileView<T>& view)
        : address(reinterpret_cast<uint64_t>(view.data)),
          format(format_of<T>()),
          rows(view.rows),
          columns(view.columns),
          row_stride(view.rows == 1 ? 0 : view.row_stride),
          column_stride(view.columns == 1 ? 0 : view.column_stride) {}

    // An operand of one row or column repeats to fit.
    bool fits(uint32_t height, uint32_t width) const {
        return format == VNPU_FORMAT_NONE ||
               ((rows == height || rows == 1) && (columns == width || columns == 1));
    }

    uint64_t address_at(uint32_t row, uint32_t column) const {
        return address + (row * row_stride + column * column_stride) * vnpu_format_size(format);
    }

    uint64_t address = 0;
    vnpu_format format = VNPU_FORMAT_NONE;
    uint32_t rows = 0;
    uint32_t columns = 0;
    int64_t row_stride = 0;
    int64_t column_stride = 0;
};

}  // namespace vnpu::kernel
