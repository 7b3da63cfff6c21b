// SPDX-License-Identifier: MIT
#include "datapath/transfer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <type_traits>

#include <vnpu/hw/element_conversion.hpp>

namespace vnpu::datapath {
namespace {

constexpr int64_t chunk_elements = 1024;  // elements converted by way of the stack

// Unlike bool, it may hold any byte.
struct Bool {
    uint8_t byte;
};

template <typename To, typename From>
To cast(From value) {
    if constexpr (std::is_same_v<From, Bool>) {
        return cast<To>(static_cast<uint8_t>(value.byte != 0));
    } else if constexpr (std::is_same_v<To, Bool>) {
        return {value != 0};
    } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
        return truncate<To>(value);
    } else {
        return static_cast<To>(value);
    }
}

// Calls visit with a value of the format's C++ type. The small floats have none.
template <typename Visit>
void with_type(uint32_t format, const Visit& visit) {
    switch (format) {
    case VNPU_FORMAT_F32:
        return visit(float{});
    case VNPU_FORMAT_F64:
        return visit(double{});
    case VNPU_FORMAT_I8:
        return visit(int8_t{});
    case VNPU_FORMAT_U8:
        return visit(uint8_t{});
    case VNPU_FORMAT_I16:
        return visit(int16_t{});
    case VNPU_FORMAT_U16:
        return visit(uint16_t{});
    case VNPU_FORMAT_I32:
        return visit(int32_t{});
    case VNPU_FORMAT_U32:
        return visit(uint32_t{});
    case VNPU_FORMAT_I64:
        return visit(int64_t{});
    case VNPU_FORMAT_U64:
        return visit(uint64_t{});
    default:
        return visit(Bool{});
    }
}

void cast_row(void* out, uint32_t out_format, const void* in, uint32_t in_format, int64_t count) {
    with_type(out_format, [&]<typename To>(To) {
        with_type(in_format, [&]<typename From>(From) {
            std::transform(static_cast<const From*>(in), static_cast<const From*>(in) + count,
                           static_cast<To*>(out), [](From value) { return cast<To>(value); });
        });
    });
}

// Rounding to odd first makes a second, coarser rounding come out as a single one would.
template <typename Exact>
float round_to_odd(Exact value) {
    const auto nearest = static_cast<float>(value);
    auto bits = std::bit_cast<uint32_t>(nearest);
    if (nearest != value && !std::isnan(value)) {
        bits = (bits - (std::abs(nearest) > std::abs(value))) | 1;
    }
    return std::bit_cast<float>(bits);
}

// `Exact` holds every value of `Wide`, the type of `wide_format`.
template <typename Wide, typename Exact>
void load_rounded_to_odd(const Kernels& kernels, float* floats, uint32_t wide_format,
                         const HostPlane& in, int64_t count) {
    Wide values[chunk_elements];
    transfer(kernels, {values, wide_format}, in, 1, count);
    std::transform(values, values + count, floats, round_to_odd<Exact>);
}

// One of the formats is a small float, and the other is not F32.
void convert_through_f32(const Kernels& kernels, const HostPlane& out, const HostPlane& in,
                         int64_t count) {
    float floats[chunk_elements];
    if (small_floats.contains(in.format)) {
        transfer(kernels, {floats, VNPU_FORMAT_F32}, in, 1, count);
    } else if (in.format == VNPU_FORMAT_I64) {
        load_rounded_to_odd<int64_t, long double>(kernels, floats, in.format, in, count);
    } else if (in.format == VNPU_FORMAT_U64) {
        load_rounded_to_odd<uint64_t, long double>(kernels, floats, in.format, in, count);
    } else {
        load_rounded_to_odd<double, double>(kernels, floats, VNPU_FORMAT_F64, in, count);
    }
    transfer(kernels, out, {floats, VNPU_FORMAT_F32}, 1, count);
}

template <uint32_t format>
void convert_stored_row(const HostPlane& out, const HostPlane& in, int64_t count) {
    if constexpr (!computed_formats.contains(format)) {
        static constexpr vnpu_element_type stored = vnpu_element_type_of(format);
        static constexpr vnpu_element_type wide = vnpu_element_type_of(VNPU_FORMAT_F32);
        static_assert(stored.kind == VNPU_ELEMENT_FLOAT && stored.size == 1);
        static constexpr auto widened = [] {
            std::array<uint32_t, 256> values{};
            for (uint32_t code = 0; code < values.size(); ++code) {
                values[code] = hw::convert_element(wide, stored, code);
            }
            return values;
        }();
        if (in.format == format) {
            const auto* codes = reinterpret_cast<const uint8_t*>(in.data);
            std::transform(codes, codes + count, reinterpret_cast<uint32_t*>(out.data),
                           [](uint8_t code) { return widened[code]; });
        } else if (out.format == format) {
            const auto* values = reinterpret_cast<const uint32_t*>(in.data);
            std::transform(values, values + count, reinterpret_cast<uint8_t*>(out.data),
                           [](uint32_t value) { return hw::convert_element(stored, wide, value); });
        }
    }
}

// Between F32 and a storage-only format, straight from its definition.
void convert_stored_row(const HostPlane& out, const HostPlane& in, int64_t count) {
#define VNPU_CONVERT(id, ...) convert_stored_row<VNPU_FORMAT_##id>(out, in, count);
    VNPU_ELEMENT_TYPES(VNPU_CONVERT)
#undef VNPU_CONVERT
}

void convert_rows(const Kernels& kernels, const HostPlane& out, const HostPlane& in, int64_t rows,
                  int64_t columns) {
    const Rows to = {out.data, out.row_stride};
    const Rows from = {in.data, in.row_stride};
    if (out.format == VNPU_FORMAT_F32 && (half_formats | byte_formats).contains(in.format)) {
        return kernels.widen(to, from, rows, columns, in.format);
    }
    if (in.format == VNPU_FORMAT_F32 && (half_formats | byte_formats).contains(out.format)) {
        return kernels.narrow(to, from, rows, columns, out.format);
    }
    const bool has_small = small_floats.contains(in.format) || small_floats.contains(out.format);
    for (int64_t row = 0; row < rows; ++row) {
        if (!has_small) {
            cast_row(out.from(row, 0).data, out.format, in.from(row, 0).data, in.format, columns);
        } else if (in.format == VNPU_FORMAT_F32 || out.format == VNPU_FORMAT_F32) {
            convert_stored_row(out.from(row, 0), in.from(row, 0), columns);
        } else {
            for (int64_t column = 0; column < columns; column += chunk_elements) {
                convert_through_f32(kernels, out.from(row, column), in.from(row, column),
                                    std::min(chunk_elements, columns - column));
            }
        }
    }
}

bool has_contiguous_rows(const HostPlane& plane, int64_t columns) {
    return columns == 1 || plane.column_stride == size_of(plane.format);
}

void convert_chunk(const Kernels& kernels, const HostPlane& out, HostPlane in, int64_t rows,
                   int64_t columns) {
    alignas(64) std::byte gathered[chunk_elements * 8];
    alignas(64) std::byte converted[chunk_elements * 8];
    if (!has_contiguous_rows(in, columns)) {
        const HostPlane dense(Rows{gathered, columns * size_of(in.format)}, in.format);
        transfer(kernels, dense, in, rows, columns);
        in = dense;
    }
    if (has_contiguous_rows(out, columns)) {
        return convert_rows(kernels, out, in, rows, columns);
    }
    const HostPlane dense(Rows{converted, columns * size_of(out.format)}, out.format);
    convert_rows(kernels, dense, in, rows, columns);
    transfer(kernels, out, dense, rows, columns);
}

}  // namespace

void transfer(const Kernels& kernels, const HostPlane& out, const HostPlane& in, int64_t rows,
              int64_t columns) {
    if (out.format == in.format) {
        return kernels.move(out, in, rows, columns, size_of(in.format));
    }
    if (has_contiguous_rows(out, columns) && has_contiguous_rows(in, columns)) {
        return convert_rows(kernels, out, in, rows, columns);
    }
    const int64_t height = std::min<int64_t>(rows, 16);
    const int64_t width = chunk_elements / height;
    for (int64_t row = 0; row < rows; row += height) {
        for (int64_t column = 0; column < columns; column += width) {
            convert_chunk(kernels, out.from(row, column), in.from(row, column),
                          std::min(height, rows - row), std::min(width, columns - column));
        }
    }
}

}  // namespace vnpu::datapath
