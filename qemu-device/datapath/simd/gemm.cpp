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

constexpr int64_t kTileRows = 6;
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int64_t kTileVectors = 4;  // of 32 registers
#else
constexpr int64_t kTileVectors = 2;  // of 16
#endif
// A single row needs more sums in flight than a tile has, to hide their latency.
constexpr int64_t kSingleRowVectors = kLanes == 16 ? 4 : 8;
constexpr int64_t kSumsStride = int64_t{VNPU_PANEL_COLUMNS} * 4;
constexpr int64_t kCacheLine = 64;

struct F32Product {
    using Sum = F32;
    static constexpr int64_t kColumnSize = 4;
    static constexpr int64_t kPhases = 1;
    VNPU_INLINE static U32 weights(const std::byte* b, int64_t) { return load<U32>(b); }
    VNPU_INLINE static Sum add(Sum sum, U32 a, U32 b) {
        return multiply_add(bits<F32>(a), bits<F32>(b), sum);
    }
};

struct F16Product : F32Product {
    static constexpr int64_t kColumnSize = 2;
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

using Words = int16_t __attribute__((vector_size(kVectorSize)));
using UnsignedWords = uint16_t __attribute__((vector_size(kVectorSize)));

// Unsigned `a` by signed `b`, by way of 16-bit lanes, because pmaddubsw saturates. A step has two
// phases, for its even and its odd bytes, and `a` comes from a SplitRows.
struct Int8Product : F32Product {
    using Sum = U32;
    static constexpr int64_t kPhases = 2;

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

constexpr int64_t kPhaseSize = (kMostBlockSteps + kLanes) * 4;

// The rows of one tile in a single segment, with their even and odd bytes widened and set apart.
class SplitRows {
public:
    VNPU_INLINE GemmBlock split(GemmBlock block, int64_t row, int64_t height) {
        for (int64_t r = 0; r < height; r++) {
            rows_[r] = data_[r];
            for (int64_t segment = 0; segment < block.segments; segment++) {
                const std::byte* from = block.a[segment * block.rows + row + r];
                std::byte* to = data_[r] + segment * block.steps * 4;
                for_each_vector(block.steps, [&](int64_t step, int64_t count) {
                    const U32 bytes = load<U32>(from + (block.first_step + step) * 4, count);
                    store(to + step * 4, bytes & 0x00ff00ffu);
                    store(to + kPhaseSize + step * 4, bits<UnsignedWords>(bytes) >> 8);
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
    const std::byte* rows_[kTileRows];
    alignas(64) std::byte data_[kTileRows][2 * kPhaseSize];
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
           block.activation.function == VNPU_FN_CLAMP && columns % kLanes == 0;
}

template <int Height, int Vectors>
VNPU_INLINE void finish_simple(const EpilogueBlock& block, F32 (&sum)[Height][Vectors], int64_t row,
                               int64_t column) {
    VNPU_UNROLLED
    for (int64_t v = 0; v < Vectors; v++) {
        const F32 scale = load(block.column_scale + column + v * kLanes);
        const F32 bias = load(block.bias + column + v * kLanes);
        VNPU_UNROLLED
        for (int64_t r = 0; r < Height; r++) {
            sum[r][v] = multiply_add(sum[r][v], scale, bias);
        }
    }
    if (block.residual_format != VNPU_FORMAT_NONE) {
        const std::byte* terms = block.residual.data + row * block.residual.stride + column * 4;
        VNPU_UNROLLED
        for (int64_t r = 0; r < Height; r++, terms += block.residual.stride) {
            VNPU_UNROLLED
            for (int64_t v = 0; v < Vectors; v++) {
                const F32 term = load(terms + v * kVectorSize) - block.residual_zero_point;
                sum[r][v] = multiply_add(term, splat(block.beta), sum[r][v]);
            }
        }
    }
    const vnpu_tensor_activation limits = block.activation;
    const int64_t stride = block.out.stride;
    std::byte* out = block.out.data + row * stride + column * 4;
    VNPU_UNROLLED
    for (int64_t r = 0; r < Height; r++, out += stride) {
        VNPU_UNROLLED
        for (int64_t v = 0; v < Vectors; v++) {
            store(out + v * kVectorSize, clamp(sum[r][v], limits.alpha, limits.beta));
        }
    }
}

template <class P, int Height, int Vectors>
void multiply_tile(const GemmBlock& block, int64_t row, int64_t column, std::byte* sums,
                   Pass& pass) {
    using Sum = typename P::Sum;
    Sum sum[Height][Vectors] = {};
    sums += column * 4;
    if (block.resume) {
        VNPU_UNROLLED
        for (int64_t r = 0; r < Height; r++) {
            VNPU_UNROLLED
            for (int64_t v = 0; v < Vectors; v++) {
                sum[r][v] = load<Sum>(sums + r * kSumsStride + v * kVectorSize);
            }
        }
    }

    const std::byte* b = block.b + column * P::kColumnSize;
    const int64_t b_stride = block.b_stride;
    const int64_t end = (block.first_step + block.steps) * 4;
    uintptr_t ahead = pass.ahead;
    const uintptr_t pace = pass.pace;
    for (int64_t segment = 0; segment < block.segments; segment++) {
        const std::byte* a[Height];
        VNPU_UNROLLED
        for (int64_t r = 0; r < Height; r++) {
            a[r] = block.a[segment * block.rows + row + r];
        }
        for (int64_t offset = block.first_step * 4; offset < end; offset += 4, b += b_stride) {
            __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
            ahead += pace;
            VNPU_UNROLLED
            for (int64_t phase = 0; phase < P::kPhases; phase++) {
                U32 weights[Vectors];
                VNPU_UNROLLED
                for (int64_t v = 0; v < Vectors; v++) {
                    weights[v] = P::weights(b + v * kLanes * P::kColumnSize, phase);
                }
                VNPU_UNROLLED
                for (int64_t r = 0; r < Height; r++) {
                    const U32 value = U32{} + load<uint32_t>(a[r] + offset + phase * kPhaseSize);
                    VNPU_UNROLLED
                    for (int64_t v = 0; v < Vectors; v++) {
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
    for (int64_t r = 0; r < Height; r++) {
        VNPU_UNROLLED
        for (int64_t v = 0; v < Vectors; v++) {
            store(sums + r * kSumsStride + v * kVectorSize, sum[r][v]);
        }
    }
}

// Covers the columns from `column` on with the widest tiles that fit.
template <class P, int Height, int Vectors = (Height == 1 ? kSingleRowVectors : kTileVectors)>
void multiply_rows(const GemmBlock& block, int64_t row, int64_t column, std::byte* sums,
                   Pass& pass) {
    for (; column + (Vectors - 1) * kLanes < block.columns; column += Vectors * kLanes) {
        multiply_tile<P, Height, Vectors>(block, row, column, sums, pass);
    }
    if constexpr (Vectors > 1) {
        constexpr int kNarrower = kLanes == 16 ? Vectors - 1 : Vectors / 2;
        multiply_rows<P, Height, kNarrower>(block, row, column, sums, pass);
    }
}

VNPU_INLINE void prefetch_rows(Rows rows, uint32_t format, int64_t first, int64_t count,
                               int64_t columns) {
    const int64_t size =
        format == VNPU_FORMAT_I8 || format == VNPU_FORMAT_U8 ? columns : columns * 4;
    for (int64_t row = first; row < first + count; row++) {
        const std::byte* data = rows.data + row * rows.stride;
        VNPU_UNROLLED
        for (int64_t offset = 0; offset < kSumsStride; offset += kCacheLine) {
            if (offset < size) {
                __builtin_prefetch(data + offset);
            }
        }
    }
}

template <class P>
void multiply(const GemmBlock& block) {
    constexpr decltype(&multiply_rows<P, 1>) kByHeight[kTileRows] = {
        multiply_rows<P, 1>, multiply_rows<P, 2>, multiply_rows<P, 3>,
        multiply_rows<P, 4>, multiply_rows<P, 5>, multiply_rows<P, 6>};
    const int64_t tiles = (block.rows + kTileRows - 1) / kTileRows;
    const int64_t strips = (block.columns + kTileVectors * kLanes - 1) / (kTileVectors * kLanes);
    const int64_t all_steps = tiles * strips * block.segments * block.steps;
    const int64_t pace = all_steps ? (block.next_b_size + all_steps - 1) / all_steps : 0;
    // When too few steps pass to fetch it all, the hardware's prefetcher does better alone.
    const bool prefetch = pace > 0 && pace <= kCacheLine;
    const bool simple = block.epilogue && is_simple(*block.epilogue, block.columns);
    Pass pass = {reinterpret_cast<uintptr_t>(prefetch ? block.next_b : block.b),
                 static_cast<uintptr_t>(prefetch ? pace : 0), simple ? block.epilogue : nullptr};

    const bool carries_sums = block.resume || !block.epilogue;
    const int64_t taller_tiles = block.rows % tiles;
    const int64_t least_height = block.rows / tiles;
    for (int64_t tile = 0, row = 0; tile < tiles; tile++) {
        const int64_t height = least_height + (tile < taller_tiles);
        std::byte* sums = block.sums + (carries_sums ? row * kSumsStride : 0);
        if (const EpilogueBlock* last = block.epilogue) {
            prefetch_rows(last->out, last->out_format, row, height, block.columns);
            if (last->residual_format != VNPU_FORMAT_NONE) {
                prefetch_rows(last->residual, last->residual_format, row, height, block.columns);
            }
        }
        if constexpr (P::kPhases > 1) {
            SplitRows rows;
            kByHeight[height - 1](rows.split(block, row, height), 0, 0, sums, pass);
        } else {
            kByHeight[height - 1](block, row, 0, sums, pass);
        }
        if (block.epilogue && !simple) {
            epilogue(*block.epilogue, {sums, kSumsStride}, row, height, block.columns);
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
            epilogue(*block.epilogue, {block.sums, kSumsStride}, 0, 1, block.columns);
        }
        return;
    }
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
