// SPDX-License-Identifier: MIT
// The products of gemm.cpp, bit for bit, without multiplying a denormal: in F64 none of them is
// one.
#include "datapath/simd/path.h"
#include "datapath/simd/vector.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {
namespace {

using F64 = double __attribute__((vector_size(vector_bytes)));
using I64 = int64_t __attribute__((vector_size(vector_bytes)));
using HalfF32 = float __attribute__((vector_size(vector_bytes / 2)));

// What multiply_add() gives. The product of two F32 is exact in F64.
VNPU_INLINE HalfF32 add_product(HalfF32 narrow_sum, F64 product) {
    const F64 sum = convert<F64>(narrow_sum);
    if constexpr (!fuses_products) {
        return convert<HalfF32>(convert<F64>(convert<HalfF32>(product)) + sum);
    }
    // Rounding to odd first makes the second, coarser rounding come out as a single one would.
    const F64 total = product + sum;
    const F64 share = total - product;
    const F64 error = (product - (total - share)) + (sum - share);
    const I64 truncated = bits<I64>(total) + (error * total < 0);
    return convert<HalfF32>(error * error > 0 ? bits<F64>(truncated | 1) : total);
}

VNPU_INLINE void add_products(float* sums, float a, const float* weights, int64_t columns) {
    const F64 factor = double{a} - F64{};
    for (int64_t column = 0; column < columns; column += lanes / 2) {
        const F64 product = factor * convert<F64>(load<HalfF32>(weights + column));
        store(sums + column, add_product(load<HalfF32>(sums + column), product));
    }
}

// The F32 in a word of `a` or `b`. Of a pair of BF16, the upper one comes first.
template <typename Word>
VNPU_INLINE Word term_of(Word word, Product product, int term) {
    if (product != Product::bf16) {
        return word;
    }
    return term == 0 ? word & 0xffff0000u : word << 16;
}

void add_step(const GemmBlock& block, Product product, int64_t segment, int64_t step,
              int64_t first_row, int64_t rows, float* sums) {
    const std::byte* b = block.b + (segment * block.steps + step) * block.b_stride;
    const int64_t columns = (block.columns + lanes - 1) / lanes * lanes;
    for (int term = 0; term < (product == Product::bf16 ? 2 : 1); ++term) {
        float weights[VNPU_PANEL_COLUMNS];
        for (int64_t column = 0; column < columns; column += lanes) {
            store(weights + column,
                  product == Product::f16
                      ? from_f16(load<U16>(b + column * 2))
                      : bits<F32>(term_of(load<U32>(b + column * 4), product, term)));
        }
        for (int64_t row = 0; row < rows; ++row) {
            const std::byte* a = block.a[segment * block.rows + first_row + row];
            const auto word = load<uint32_t>(a + (block.first_step + step) * 4);
            add_products(sums + row * VNPU_PANEL_COLUMNS, bits<float>(term_of(word, product, term)),
                         weights, columns);
        }
    }
}

}  // namespace

void multiply_widened(const GemmBlock& block, Product product) {
    constexpr int64_t most_rows = 16;
    constexpr int64_t row_bytes = int64_t{VNPU_PANEL_COLUMNS} * 4;
    for (int64_t row = 0; row < block.rows; row += most_rows) {
        const int64_t rows = block.rows - row < most_rows ? block.rows - row : most_rows;
        std::byte* sums = block.sums + row * row_bytes;
        if (!block.resume) {
            __builtin_memset(sums, 0, rows * row_bytes);
        }
        for (int64_t segment = 0; segment < block.segments; ++segment) {
            for (int64_t step = 0; step < block.steps; ++step) {
                add_step(block, product, segment, step, row, rows, reinterpret_cast<float*>(sums));
            }
        }
        if (block.epilogue) {
            epilogue(*block.epilogue, {sums, row_bytes}, row, rows, block.columns);
        }
    }
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
