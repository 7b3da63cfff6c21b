// SPDX-License-Identifier: MIT
// The register-tiled core of MATMUL and CONV.
//
// A tile keeps up to 6 rows of sums in registers, broadcasts `a` from where it lies and streams the
// panel from the second-level cache. Every sum runs along k in order, so the tiling does not show
// in the result.
#include <type_traits>

#include "datapath/simd/path.h"
#include "datapath/simd/vector.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {
namespace {

constexpr int64_t tile_rows = 6;
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int64_t tile_vectors = 4;  // of 32 registers
#else
constexpr int64_t tile_vectors = 2;  // of 16
#endif
// A single row needs more sums in flight than a tile has, to hide their latency.
constexpr int64_t single_row_vectors = lanes == 16 ? 4 : 8;
constexpr int64_t sums_stride = int64_t{VNPU_PANEL_COLUMNS} * 4;
constexpr int64_t cache_line = 64;

struct F32Product {
    using Sum = F32;
    static constexpr int64_t column_size = 4;
    static constexpr int64_t phases = 1;
    VNPU_INLINE static U32 weights(const std::byte* b, int64_t) { return load<U32>(b); }
    VNPU_INLINE static Sum add(Sum sum, U32 a, U32 b) {
        return multiply_add(bits<F32>(a), bits<F32>(b), sum);
    }
};

struct F16Product : F32Product {
    static constexpr int64_t column_size = 2;
    VNPU_INLINE static U32 weights(const std::byte* b, int64_t) {
        return bits<U32>(from_f16(load<U16>(b)));
    }
};

struct Bf16Product : F32Product {
    VNPU_INLINE static Sum add(Sum sum, U32 a, U32 b) {
        sum = F32Product::add(sum, a & 0xffff0000u, b & 0xffff0000u);
        return F32Product::add(sum, a << 16, b << 16);
    }
};

using Words = int16_t __attribute__((vector_size(vector_bytes)));
using UnsignedWords = uint16_t __attribute__((vector_size(vector_bytes)));

// Unsigned `a` by signed `b`, by way of 16-bit lanes, because pmaddubsw saturates. A step has two
// phases, for its even and its odd bytes, and `a` comes from a SplitRows.
struct Int8Product : F32Product {
    using Sum = U32;
    static constexpr int64_t phases = 2;

    VNPU_INLINE static U32 weights(const std::byte* b, int64_t phase) {
        const UnsignedWords pairs = load<UnsignedWords>(b);
        return bits<U32>(bits<Words>(phase == 0 ? pairs << 8 : pairs) >> 8);
    }
    VNPU_INLINE static Sum add(Sum sum, U32 a, U32 b) {
#if defined(__AVX2__)
        // The compiler would reorder intrinsics, and run out of registers.
        U32 products;
        asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                     : "+v"(sum), "=&v"(products)
                     : "v"(a), "v"(b));
        return sum;
#else
        const U32 products = bits<U32>(bits<Words>(a) * bits<Words>(b));
        return sum + bits<U32>((bits<I32>(products) >> 16) + (bits<I32>(products << 16) >> 16));
#endif
    }
};

constexpr int64_t phase_size = (most_block_steps + lanes) * 4;

// The rows of one tile in a single segment, with their even and odd bytes widened and set apart.
class SplitRows {
public:
    VNPU_INLINE GemmBlock split(GemmBlock block, int64_t row, int64_t height) {
        for (int64_t r = 0; r < height; ++r) {
            rows_[r] = data_[r];
            for (int64_t segment = 0; segment < block.segments; ++segment) {
                const std::byte* from = block.a[segment * block.rows + row + r];
                std::byte* to = data_[r] + segment * block.steps * 4;
                for_each_vector(block.steps, [&](int64_t step, int64_t count) {
                    const U32 bytes = load<U32>(from + (block.first_step + step) * 4, count);
                    store(to + step * 4, bytes & 0x00ff00ffu);
                    store(to + phase_size + step * 4, bits<UnsignedWords>(bytes) >> 8);
                });
            }
        }
        block.a = rows_;
        block.steps *= block.segments;
        block.segments = 1;
        block.first_step = 0;
        return block;
    }

private:
    const std::byte* rows_[tile_rows];
    alignas(64) std::byte data_[tile_rows][2 * phase_size];
};

#ifdef __AVX512F__
// Not every AVX-512 host has these. Their intrinsics would need compiler flags that let the
// compiler use the extensions anywhere in the path.
struct NativeBf16Product : F32Product {
    VNPU_INLINE static Sum add(Sum sum, U32 a, U32 b) {
        asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
        return sum;
    }
};

struct NativeInt8Product : F32Product {
    using Sum = U32;
    VNPU_INLINE static Sum add(Sum sum, U32 a, U32 b) {
        asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
        return sum;
    }
};
#endif

// What the tiles of one block share.
struct Pass {
    uintptr_t ahead;  // walks through the next stretch of `b`, to prefetch it
    uintptr_t pace;
    const EpilogueBlock* simple_epilogue;
};

// The commonest epilogue, applied to sums that are still in registers. It gives the same bits as
// epilogue().
bool is_simple(const EpilogueBlock& block, int64_t columns) {
    return block.out_format == VNPU_FORMAT_F32 && !block.integer_bias && !block.row_scale &&
           (block.residual_format == VNPU_FORMAT_NONE ||
            block.residual_format == VNPU_FORMAT_F32) &&
           block.activation.function == VNPU_FN_CLAMP && columns % lanes == 0;
}

template <int tile_height, int vector_count>
VNPU_INLINE void finish_simple(const EpilogueBlock& block, F32 (&sum)[tile_height][vector_count],
                               int64_t row, int64_t column) {
    VNPU_UNROLLED
    for (int64_t v = 0; v < vector_count; ++v) {
        const F32 scale = load(block.column_scale + column + v * lanes);
        const F32 bias = load(block.bias + column + v * lanes);
        VNPU_UNROLLED
        for (int64_t r = 0; r < tile_height; ++r) {
            sum[r][v] = multiply_add(sum[r][v], scale, bias);
        }
    }
    if (block.residual_format != VNPU_FORMAT_NONE) {
        const std::byte* terms = block.residual.data + row * block.residual.stride + column * 4;
        VNPU_UNROLLED
        for (int64_t r = 0; r < tile_height; ++r, terms += block.residual.stride) {
            VNPU_UNROLLED
            for (int64_t v = 0; v < vector_count; ++v) {
                const F32 term = load(terms + v * vector_bytes) - block.residual_zero_point;
                sum[r][v] = multiply_add(term, splat(block.beta), sum[r][v]);
            }
        }
    }
    const vnpu_tensor_activation limits = block.activation;
    const int64_t stride = block.out.stride;
    std::byte* out = block.out.data + row * stride + column * 4;
    VNPU_UNROLLED
    for (int64_t r = 0; r < tile_height; ++r, out += stride) {
        VNPU_UNROLLED
        for (int64_t v = 0; v < vector_count; ++v) {
            store(out + v * vector_bytes, clamp(sum[r][v], limits.alpha, limits.beta));
        }
    }
}

template <typename P, int tile_height, int vector_count>
void multiply_tile(const GemmBlock& block, int64_t row, int64_t column, std::byte* sums,
                   Pass& pass) {
    using Sum = typename P::Sum;
    Sum sum[tile_height][vector_count] = {};
    sums += column * 4;
    if (block.resume) {
        VNPU_UNROLLED
        for (int64_t r = 0; r < tile_height; ++r) {
            VNPU_UNROLLED
            for (int64_t v = 0; v < vector_count; ++v) {
                sum[r][v] = load<Sum>(sums + r * sums_stride + v * vector_bytes);
            }
        }
    }

    const std::byte* b = block.b + column * P::column_size;
    const int64_t b_stride = block.b_stride;
    const int64_t end = (block.first_step + block.steps) * 4;
    uintptr_t ahead = pass.ahead;
    const uintptr_t pace = pass.pace;
    for (int64_t segment = 0; segment < block.segments; ++segment) {
        const std::byte* a[tile_height];
        VNPU_UNROLLED
        for (int64_t r = 0; r < tile_height; ++r) {
            a[r] = block.a[segment * block.rows + row + r];
        }
        for (int64_t offset = block.first_step * 4; offset < end; offset += 4, b += b_stride) {
            __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
            ahead += pace;
            VNPU_UNROLLED
            for (int64_t phase = 0; phase < P::phases; ++phase) {
                U32 weights[vector_count];
                VNPU_UNROLLED
                for (int64_t v = 0; v < vector_count; ++v) {
                    weights[v] = P::weights(b + v * lanes * P::column_size, phase);
                }
                VNPU_UNROLLED
                for (int64_t r = 0; r < tile_height; ++r) {
                    const U32 value = U32{} + load<uint32_t>(a[r] + offset + phase * phase_size);
                    VNPU_UNROLLED
                    for (int64_t v = 0; v < vector_count; ++v) {
                        sum[r][v] = P::add(sum[r][v], value, weights[v]);
                    }
                }
            }
        }
    }
    pass.ahead = ahead;

    if constexpr (std::is_same_v<Sum, F32>) {
        if (pass.simple_epilogue) {
            return finish_simple(*pass.simple_epilogue, sum, row, column);
        }
    }
    VNPU_UNROLLED
    for (int64_t r = 0; r < tile_height; ++r) {
        VNPU_UNROLLED
        for (int64_t v = 0; v < vector_count; ++v) {
            store(sums + r * sums_stride + v * vector_bytes, sum[r][v]);
        }
    }
}

// Covers the columns from `column` on with the widest tiles that fit.
template <typename P, int tile_height,
          int vector_count = (tile_height == 1 ? single_row_vectors : tile_vectors)>
void multiply_rows(const GemmBlock& block, int64_t row, int64_t column, std::byte* sums,
                   Pass& pass) {
    for (; column + (vector_count - 1) * lanes < block.columns; column += vector_count * lanes) {
        multiply_tile<P, tile_height, vector_count>(block, row, column, sums, pass);
    }
    if constexpr (vector_count > 1) {
        constexpr int narrower = lanes == 16 ? vector_count - 1 : vector_count / 2;
        multiply_rows<P, tile_height, narrower>(block, row, column, sums, pass);
    }
}

VNPU_INLINE void prefetch_rows(Rows rows, uint32_t format, int64_t first, int64_t count,
                               int64_t columns) {
    const int64_t size =
        format == VNPU_FORMAT_I8 || format == VNPU_FORMAT_U8 ? columns : columns * 4;
    for (int64_t row = first; row < first + count; ++row) {
        const std::byte* data = rows.data + row * rows.stride;
        VNPU_UNROLLED
        for (int64_t offset = 0; offset < sums_stride; offset += cache_line) {
            if (offset < size) {
                __builtin_prefetch(data + offset);
            }
        }
    }
}

template <typename P>
void multiply(const GemmBlock& block) {
    constexpr decltype(&multiply_rows<P, 1>) by_height[tile_rows] = {
        multiply_rows<P, 1>, multiply_rows<P, 2>, multiply_rows<P, 3>,
        multiply_rows<P, 4>, multiply_rows<P, 5>, multiply_rows<P, 6>};
    const int64_t tiles = (block.rows + tile_rows - 1) / tile_rows;
    const int64_t strips = (block.columns + tile_vectors * lanes - 1) / (tile_vectors * lanes);
    const int64_t all_steps = tiles * strips * block.segments * block.steps;
    const int64_t pace = all_steps ? (block.next_b_size + all_steps - 1) / all_steps : 0;
    // When too few steps pass to fetch it all, the hardware's prefetcher does better alone.
    const bool prefetch = pace > 0 && pace <= cache_line;
    const bool simple = block.epilogue && is_simple(*block.epilogue, block.columns);
    Pass pass = {reinterpret_cast<uintptr_t>(prefetch ? block.next_b : block.b),
                 static_cast<uintptr_t>(prefetch ? pace : 0), simple ? block.epilogue : nullptr};

    const bool carries_sums = block.resume || !block.epilogue;
    const int64_t taller_tiles = block.rows % tiles;
    const int64_t least_height = block.rows / tiles;
    for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
        const int64_t height = least_height + (tile < taller_tiles);
        std::byte* sums = block.sums + (carries_sums ? row * sums_stride : 0);
        if (const EpilogueBlock* last = block.epilogue) {
            prefetch_rows(last->out, last->out_format, row, height, block.columns);
            if (last->residual_format != VNPU_FORMAT_NONE) {
                prefetch_rows(last->residual, last->residual_format, row, height, block.columns);
            }
        }
        if constexpr (P::phases > 1) {
            SplitRows rows;
            by_height[height - 1](rows.split(block, row, height), 0, 0, sums, pass);
        } else {
            by_height[height - 1](block, row, 0, sums, pass);
        }
        if (block.epilogue && !simple) {
            epilogue(*block.epilogue, {sums, sums_stride}, row, height, block.columns);
        }
        row += height;
    }
}

}  // namespace

void gemm(const GemmBlock& block, Product product) {
    switch (product) {
    case Product::f32:
        return block.avoids_denormals ? multiply_widened(block, product)
                                      : multiply<F32Product>(block);
    case Product::f16:
        return block.avoids_denormals ? multiply_widened(block, product)
                                      : multiply<F16Product>(block);
    case Product::bf16:
#ifdef __AVX512F__
        if (__builtin_cpu_supports("avx512bf16")) {
            return multiply<NativeBf16Product>(block);
        }
#endif
        return block.avoids_denormals ? multiply_widened(block, product)
                                      : multiply<Bf16Product>(block);
    case Product::int8:
#ifdef __AVX512F__
        if (__builtin_cpu_supports("avx512vnni")) {
            return multiply<NativeInt8Product>(block);
        }
#endif
        return multiply<Int8Product>(block);
    case Product::q4:
        multiply_q4_row(block, block.sums);
        if (block.epilogue) {
            epilogue(*block.epilogue, {block.sums, sums_stride}, 0, 1, block.columns);
        }
        return;
    }
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
