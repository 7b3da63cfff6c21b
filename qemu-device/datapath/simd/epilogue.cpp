// SPDX-License-Identifier: MIT
// Scale, bias, residual, activation and requantisation, in one pass when the activation is a clamp.
#include "datapath/simd/path.h"
#include "datapath/simd/vector.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {
namespace {

enum class Element : uint8_t { none, f32, byte };

struct Tile {
    Rows sums;
    Rows out;
    int64_t first_row;
    int64_t rows;
    int64_t columns;
    float low;
    float high;
};

// Clamps to [low, high] and requantises. NaN becomes the lowest value.
class Quantizer {
public:
    Quantizer(const EpilogueBlock& block, float low, float high)
        : multiplier_(splat(block.out_multiplier)),
          divisor_(splat(block.out_divisor)),
          zero_point_(block.out_zero_point) {
        const int32_t least =
            (block.out_format == VNPU_FORMAT_I8 ? -128 : 0) - block.out_zero_point;
        low_ = splat(static_cast<float>(least));
        high_ = low_ + 255.0f;
        // Both factors are positive, so the two clamps can be one.
        const F32 scaled_low = limit(scale(at_most(splat(low), splat(high))));
        high_ = limit(scale(splat(high)));
        low_ = scaled_low;
    }

    VNPU_INLINE U8 operator()(F32 value) const {
        // Adding this rounds to even, and leaves the integer in the low bits.
        return convert<U8>(bits<U32>(limit(scale(value)) + 0x1.8p23f) + zero_point_);
    }

private:
    VNPU_INLINE F32 scale(F32 value) const { return value * multiplier_ / divisor_; }
    VNPU_INLINE F32 limit(F32 value) const { return at_most(value > low_ ? value : low_, high_); }

    F32 multiplier_;
    F32 divisor_;
    F32 low_;
    F32 high_;
    uint32_t zero_point_;
};

template <int vector_count>
VNPU_INLINE void add_multiple(U32 (&sums)[vector_count], const int32_t* by_column,
                              uint32_t factor) {
    VNPU_UNROLLED
    for (int64_t v = 0; v < vector_count; ++v) {
        sums[v] += load<U32>(by_column + v * lanes) * factor;
    }
}

template <int vector_count>
VNPU_INLINE void complete_integers(const EpilogueBlock& block, U32 (&sums)[vector_count],
                                   int64_t row, int64_t column) {
    add_multiple(sums, block.integer_bias + column, 1);
    if (block.row_zero_point) {
        add_multiple(sums, block.column_sums + column, 0u - block.row_zero_point[row]);
    }
    if (block.row_sums) {
        add_multiple(sums, block.column_zero_point + column, 0u - block.row_sums[row]);
    }
}

// Finishes `vector_count` vectors of each row, with `count` lanes in each.
template <bool is_integer, Element residual_element, Element out_element, int vector_count>
VNPU_INLINE void finish_columns(const EpilogueBlock& block, const Tile& tile,
                                const Quantizer& quantize, int64_t column, int64_t count) {
    // Copies, which the compiler need not reload after each store.
    const Tile place = tile;
    const Rows residual = block.residual;
    const float* row_scale = block.row_scale;
    const F32 beta = splat(block.beta);
    const uint8_t to_unsigned = block.residual_format == VNPU_FORMAT_I8 ? 0x80 : 0;
    const float residual_zero_point = block.residual_zero_point + static_cast<float>(to_unsigned);
    F32 scale[vector_count];
    F32 bias[vector_count];
    VNPU_UNROLLED
    for (int64_t v = 0; v < vector_count; ++v) {
        scale[v] = load(block.column_scale + column + v * lanes);
        bias[v] = load(block.bias + column + v * lanes);
    }

    for (int64_t r = 0; r < place.rows; ++r) {
        const int64_t row = place.first_row + r;
        U32 sums[vector_count];
        VNPU_UNROLLED
        for (int64_t v = 0; v < vector_count; ++v) {
            sums[v] = load<U32>(place.sums.data + r * place.sums.stride + (column + v * lanes) * 4);
        }
        if constexpr (is_integer) {
            complete_integers(block, sums, row, column);
        }
        const float factor = row_scale ? row_scale[row] : 1.0f;
        const std::byte* terms = residual.data + row * residual.stride;
        std::byte* out = place.out.data + r * place.out.stride;
        VNPU_UNROLLED
        for (int64_t v = 0; v < vector_count; ++v) {
            const int64_t at = column + v * lanes;
            F32 value = is_integer ? convert<F32>(bits<I32>(sums[v])) : bits<F32>(sums[v]);
            value = multiply_add(value * factor, scale[v], bias[v]);
            if constexpr (residual_element != Element::none) {
                const F32 term = residual_element == Element::f32
                                     ? load(terms + at * 4, count)
                                     : convert<F32>(load<U8>(terms + at, count) ^ to_unsigned);
                value = multiply_add(term - residual_zero_point, beta, value);
            }
            if constexpr (out_element == Element::f32) {
                store(out + at * 4, clamp(value, place.low, place.high), count);
            } else {
                store(out + at, quantize(value), count);
            }
        }
    }
}

template <bool is_integer, Element residual_element, Element out_element>
[[gnu::noinline]] void finish(const EpilogueBlock& block, const Tile& tile) {
    const Quantizer quantize(block, tile.low, tile.high);
    int64_t column = 0;
    for (; column + 4 * lanes <= tile.columns; column += 4 * lanes) {
        finish_columns<is_integer, residual_element, out_element, 4>(block, tile, quantize, column,
                                                                     lanes);
    }
    if (column + 2 * lanes <= tile.columns) {
        finish_columns<is_integer, residual_element, out_element, 2>(block, tile, quantize, column,
                                                                     lanes);
        column += 2 * lanes;
    }
    for (; column < tile.columns; column += lanes) {
        const int64_t count = tile.columns - column < lanes ? tile.columns - column : lanes;
        finish_columns<is_integer, residual_element, out_element, 1>(block, tile, quantize, column,
                                                                     count);
    }
}

template <bool is_integer, Element out_element>
void finish(const EpilogueBlock& block, const Tile& tile) {
    switch (block.residual_format) {
    case VNPU_FORMAT_NONE:
        return finish<is_integer, Element::none, out_element>(block, tile);
    case VNPU_FORMAT_F32:
        return finish<is_integer, Element::f32, out_element>(block, tile);
    default:
        return finish<is_integer, Element::byte, out_element>(block, tile);
    }
}

template <Element out_element>
void finish(const EpilogueBlock& block, const Tile& tile) {
    if (block.integer_bias) {
        finish<true, out_element>(block, tile);
    } else {
        finish<false, out_element>(block, tile);
    }
}

[[gnu::noinline]] void store_integers(const EpilogueBlock& block, const Tile& tile) {
    for_each_vector(tile.columns, [&](int64_t column, int64_t count) {
        for (int64_t r = 0; r < tile.rows; ++r) {
            U32 sums[] = {load<U32>(tile.sums.data + r * tile.sums.stride + column * 4)};
            complete_integers(block, sums, tile.first_row + r, column);
            store(tile.out.data + r * tile.out.stride + column * 4, sums[0], count);
        }
    });
}

[[gnu::noinline]] void finish_with_function(const EpilogueBlock& block, Tile tile) {
    const Rows out = tile.out;
    const bool quantized = block.out_format != VNPU_FORMAT_F32;
    tile.out = tile.sums;
    finish<Element::f32>(block, tile);
    elementwise({.function = block.activation.function,
                 .alpha = block.activation.alpha,
                 .beta = block.activation.beta,
                 .rows = tile.rows,
                 .columns = tile.columns,
                 .out = quantized ? tile.sums : out,
                 .in = {tile.sums}});
    const Quantizer quantize(block, tile.low, tile.high);
    for (int64_t r = 0; quantized && r < tile.rows; ++r) {
        for_each_vector(tile.columns, [&](int64_t column, int64_t count) {
            store(out.data + r * out.stride + column,
                  quantize(load(tile.sums.data + r * tile.sums.stride + column * 4)), count);
        });
    }
}

}  // namespace

void epilogue(const EpilogueBlock& block, Rows sums, int64_t first_row, int64_t rows,
              int64_t columns) {
    const Rows out = {block.out.data + first_row * block.out.stride, block.out.stride};
    Tile tile = {sums, out, first_row, rows, columns, -infinity, infinity};
    if (block.out_format == VNPU_FORMAT_I32) {
        return store_integers(block, tile);
    }
    if (block.activation.function != VNPU_FN_CLAMP) {
        return finish_with_function(block, tile);
    }
    tile.low = block.activation.alpha;
    tile.high = block.activation.beta;
    if (block.out_format == VNPU_FORMAT_F32) {
        finish<Element::f32>(block, tile);
    } else {
        finish<Element::byte>(block, tile);
    }
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
