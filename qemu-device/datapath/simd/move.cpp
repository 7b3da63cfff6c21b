// SPDX-License-Identifier: MIT
// Strided copies, transposes and conversions.
#include <utility>

#include "datapath/simd/path.h"
#include "datapath/simd/vector.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {
namespace {

VNPU_INLINE Strided from_element(const Strided& plane, int64_t row, int64_t column) {
    return {plane.data + row * plane.row_stride + column * plane.column_stride, plane.row_stride,
            plane.column_stride};
}

VNPU_INLINE Strided transposed(const Strided& plane) {
    return {plane.data, plane.column_stride, plane.row_stride};
}

void copy_rows(Strided out, Strided in, int64_t rows, int64_t size) {
    for (int64_t row = 0; row < rows; ++row) {
        std::byte* to = out.data + row * out.row_stride;
        const std::byte* from = in.data + row * in.row_stride;
        if (size > 1024 || size < 4) {
            __builtin_memmove(to, from, size);
        } else {
            const auto last = load<uint32_t>(from + size - 4);
            for_each_vector(size / 4, [&](int64_t i, int64_t count) {
                store(to + i * 4, load<U32>(from + i * 4, count), count);
            });
            store(to + size - 4, last);
        }
    }
}

template <typename Element>
void copy_elements(Strided out, Strided in, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; ++row) {
        std::byte* to = out.data + row * out.row_stride;
        const std::byte* from = in.data + row * in.row_stride;
        if (in.column_stride == 0 && out.column_stride == sizeof(Element)) {
            const auto value = load<Element>(from);
            for (int64_t column = 0; column < columns; ++column) {
                store(to + column * sizeof(Element), value);
            }
        } else {
            for (int64_t column = 0; column < columns; ++column) {
                store(to + column * out.column_stride,
                      load<Element>(from + column * in.column_stride));
            }
        }
    }
}

template <int first_lane, int... lane>
VNPU_INLINE U32 zip(U32 a, U32 b, std::integer_sequence<int, lane...>) {
    return __builtin_shufflevector(a, b, (first_lane + lane / 2 + lane % 2 * lanes)...);
}

// Each round of zips rotates the bits of an element's (row, column) number by one place.
VNPU_INLINE void transpose_square(U32 (&square)[lanes]) {
    constexpr std::make_integer_sequence<int, lanes> all_lanes{};
    VNPU_UNROLLED
    for (int round = 1; round < lanes; round *= 2) {
        U32 zipped[lanes];
        VNPU_UNROLLED
        for (int64_t i = 0; i < lanes / 2; ++i) {
            zipped[2 * i] = zip<0>(square[i], square[i + lanes / 2], all_lanes);
            zipped[2 * i + 1] = zip<lanes / 2>(square[i], square[i + lanes / 2], all_lanes);
        }
        VNPU_UNROLLED
        for (int64_t i = 0; i < lanes; ++i) {
            square[i] = zipped[i];
        }
    }
}

// The rows of `out` and the columns of `in` are contiguous. Elements are widened to 32 bits.
template <typename Vector>
void transpose(Strided out, Strided in, int64_t rows, int64_t columns) {
    const auto square_at = [&](int64_t row, int64_t column, int64_t height, int64_t width)
        __attribute__((always_inline)) {
        const std::byte* from = from_element(in, row, column).data;
        std::byte* to = from_element(out, row, column).data;
        U32 square[lanes];
        VNPU_UNROLLED
        for (int64_t i = 0; i < lanes; ++i) {
            square[i] =
                i < width ? convert<U32>(load<Vector>(from + i * in.column_stride, height)) : U32{};
        }
        transpose_square(square);
        VNPU_UNROLLED
        for (int64_t i = 0; i < lanes; ++i) {
            if (i < height) {
                store(to + i * out.row_stride, convert<Vector>(square[i]), width);
            }
        }
    };
    for (int64_t column = 0; column < columns; column += lanes) {
        const int64_t width = columns - column < lanes ? columns - column : lanes;
        int64_t row = 0;
        for (; width == lanes && row + lanes <= rows; row += lanes) {
            square_at(row, column, lanes, lanes);
        }
        for (; row < rows; row += lanes) {
            square_at(row, column, rows - row < lanes ? rows - row : lanes, width);
        }
    }
}

template <typename In, typename Function>
void convert_rows(Rows out, Rows in, int64_t rows, int64_t columns, Function function) {
    constexpr int64_t in_size = sizeof(In) / lanes;
    constexpr int64_t out_size = sizeof(function(In{})) / lanes;
    for (int64_t row = 0; row < rows; ++row) {
        std::byte* to = out.data + row * out.stride;
        const std::byte* from = in.data + row * in.stride;
        for_each_vector(columns, [&](int64_t i, int64_t count) {
            store(to + i * out_size, function(load<In>(from + i * in_size, count)), count);
        });
    }
}

}  // namespace

void move(const Strided& out, const Strided& in, int64_t rows, int64_t columns,
          int64_t element_size) {
    if (out.column_stride == element_size && in.column_stride == element_size) {
        return copy_rows(out, in, rows, columns * element_size);
    }
    if (out.column_stride != element_size && out.row_stride == element_size && rows > 1) {
        return move(transposed(out), transposed(in), columns, rows, element_size);
    }
    const bool is_transpose = out.column_stride == element_size && in.row_stride == element_size &&
                              in.column_stride != 0 && rows > 2 && columns > 2;
    switch (element_size) {
    case 1:
        return (is_transpose ? transpose<U8> : copy_elements<uint8_t>)(out, in, rows, columns);
    case 2:
        return (is_transpose ? transpose<U16> : copy_elements<uint16_t>)(out, in, rows, columns);
    case 4:
        return (is_transpose ? transpose<U32> : copy_elements<uint32_t>)(out, in, rows, columns);
    default:
        return copy_elements<uint64_t>(out, in, rows, columns);
    }
}

void widen(Rows out, Rows in, int64_t rows, int64_t columns, uint32_t in_format) {
    switch (in_format) {
    case VNPU_FORMAT_F16:
        return convert_rows<U16>(out, in, rows, columns, [](U16 x) { return from_f16(x); });
    case VNPU_FORMAT_BF16:
        return convert_rows<U16>(out, in, rows, columns, [](U16 x) { return from_bf16(x); });
    case VNPU_FORMAT_I8:
        return convert_rows<I8>(out, in, rows, columns, [](I8 x) { return convert<F32>(x); });
    default:
        return convert_rows<U8>(out, in, rows, columns, [](U8 x) { return convert<F32>(x); });
    }
}

void narrow(Rows out, Rows in, int64_t rows, int64_t columns, uint32_t out_format) {
    switch (out_format) {
    case VNPU_FORMAT_F16:
        return convert_rows<F32>(out, in, rows, columns, [](F32 x) { return to_f16(x); });
    case VNPU_FORMAT_BF16:
        return convert_rows<F32>(out, in, rows, columns, [](F32 x) { return to_bf16(x); });
    default:
        return convert_rows<F32>(out, in, rows, columns, [](F32 x) { return to_byte(x); });
    }
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
