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

class Quantizer {
public:
    explicit Quantizer(const EpilogueBlock& block)
        : multiplier_(block.out_multiplier),
          low_(static_cast<float>((block.out_format == VNPU_FORMAT_I8 ? -128 : 0) -
                                  block.out_zero_point)),
          zero_point_(block.out_zero_point) {}

    // NaN becomes the lowest value.
    VNPU_INLINE U8 operator()(F32 value) const {
        value *= multiplier_;
        value = at_most(value > low_ ? value : splat(low_), splat(low_ + 255.0f));
        // Adding this rounds to even, and leaves the integer in the low bits.
        return convert<U8>(bits<U32>(value + 0x1.8p23f) + static_cast<uint32_t>(zero_point_));
    }

private:
    float multiplier_;
    float low_;
    int32_t zero_point_;
};

// The terms that complete the integer sums of one vector of columns.
class IntegerTerms {
public:
    VNPU_INLINE IntegerTerms(const EpilogueBlock& block, int64_t column)
        : row_zero_point_(block.row_zero_point),
          row_sums_(block.row_sums),
          bias_(load<U32>(block.integer_bias + column)),
          column_sums_(row_zero_point_ ? load<U32>(block.column_sums + column) : U32{}),
          zero_point_(row_sums_ ? load<U32>(block.column_zero_point + column) : U32{}) {}

    VNPU_INLINE I32 apply(U32 sum, int64_t row) const {
        sum += bias_;
        if (row_zero_point_) {
            sum -= column_sums_ * static_cast<uint32_t>(row_zero_point_[row]);
        }
        if (row_sums_) {
            sum -= zero_point_ * static_cast<uint32_t>(row_sums_[row]);
        }
        return bits<I32>(sum);
    }

private:
    const int32_t* row_zero_point_;
    const int32_t* row_sums_;
    U32 bias_;
    U32 column_sums_;
    U32 zero_point_;
};

struct FloatTerms {
    VNPU_INLINE FloatTerms(const EpilogueBlock&, int64_t) {}
    VNPU_INLINE static F32 apply(U32 sum, int64_t) { return bits<F32>(sum); }
};

template <class Terms, Element Residual, Element Out>
void finish(const EpilogueBlock& block, const Tile& whole) {
    // Copies, which the compiler need not reload after each store.
    const Tile tile = whole;
    const Rows residual = block.residual;
    const float* row_scale = block.row_scale;
    const F32 beta = splat(block.beta);
    const uint8_t to_unsigned = block.residual_format == VNPU_FORMAT_I8 ? 0x80 : 0;
    const float residual_zero_point = block.residual_zero_point + static_cast<float>(to_unsigned);
    const Quantizer quantize(block);

    for_each_vector(
        tile.columns, [&](int64_t column, int64_t count) __attribute__((always_inline)) {
            const Terms terms(block, column);
            const F32 scale = load(block.column_scale + column);
            const F32 bias = load(block.bias + column);
            for (int64_t r = 0; r < tile.rows; r++) {
                const int64_t row = tile.first_row + r;
                const U32 sum = load<U32>(tile.sums.data + r * tile.sums.stride + column * 4);
                F32 value = convert<F32>(terms.apply(sum, row));
                if (row_scale) {
                    value *= row_scale[row];
                }
                value = multiply_add(value, scale, bias);
                if constexpr (Residual == Element::f32) {
                    const F32 term =
                        load(residual.data + row * residual.stride + column * 4, count);
                    value = multiply_add(term - residual_zero_point, beta, value);
                } else if constexpr (Residual == Element::byte) {
                    const U8 term = load<U8>(residual.data + row * residual.stride + column, count);
                    value = multiply_add(convert<F32>(term ^ to_unsigned) - residual_zero_point,
                                         beta, value);
                }
                value = clamp(value, tile.low, tile.high);
                std::byte* out = tile.out.data + r * tile.out.stride;
                if constexpr (Out == Element::f32) {
                    store(out + column * 4, value, count);
                } else {
                    store(out + column, quantize(value), count);
                }
            }
        });
}

template <class Terms, Element Out>
void finish(const EpilogueBlock& block, const Tile& tile) {
    switch (block.residual_format) {
    case VNPU_FORMAT_NONE:
        return finish<Terms, Element::none, Out>(block, tile);
    case VNPU_FORMAT_F32:
        return finish<Terms, Element::f32, Out>(block, tile);
    default:
        return finish<Terms, Element::byte, Out>(block, tile);
    }
}

template <Element Out>
void finish(const EpilogueBlock& block, const Tile& tile) {
    if (block.integer_bias) {
        finish<IntegerTerms, Out>(block, tile);
    } else {
        finish<FloatTerms, Out>(block, tile);
    }
}

void store_integers(const EpilogueBlock& block, const Tile& tile) {
    for_each_vector(tile.columns, [&](int64_t column, int64_t count) {
        const IntegerTerms terms(block, column);
        for (int64_t r = 0; r < tile.rows; r++) {
            const U32 sum = load<U32>(tile.sums.data + r * tile.sums.stride + column * 4);
            store(tile.out.data + r * tile.out.stride + column * 4,
                  terms.apply(sum, tile.first_row + r), count);
        }
    });
}

void finish_with_function(const EpilogueBlock& block, Tile tile) {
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
    const Quantizer quantize(block);
    for (int64_t r = 0; quantized && r < tile.rows; r++) {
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
    Tile tile = {sums, out, first_row, rows, columns, -kInfinity, kInfinity};
    if (block.out_format == VNPU_FORMAT_I32) {
        return store_integers(block, tile);
    }
    switch (block.activation.function) {
    case VNPU_FN_IDENTITY:
        break;
    case VNPU_FN_RELU:
        tile.low = 0;
        break;
    case VNPU_FN_CLAMP:
        tile.low = block.activation.alpha;
        tile.high = block.activation.beta;
        break;
    default:
        return finish_with_function(block, tile);
    }
    if (block.out_format == VNPU_FORMAT_F32) {
        finish<Element::f32>(block, tile);
    } else {
        finish<Element::byte>(block, tile);
    }
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
