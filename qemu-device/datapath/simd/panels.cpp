// SPDX-License-Identifier: MIT
// Helpers for the 16-, 8- and 4-bit packed formats.
#include "datapath/simd/path.h"
#include "datapath/simd/vector.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {
namespace {

constexpr int64_t panel_row_size = int64_t{VNPU_PANEL_COLUMNS} * 4;
constexpr int64_t panel_vectors = VNPU_PANEL_COLUMNS / lanes;

template <typename Vector>
void interleave_rows(std::byte* panel, const std::byte* rows, int64_t steps) {
    constexpr int64_t element_size = sizeof(Vector) / lanes;
    for (int64_t step = 0; step < steps; ++step, panel += panel_row_size, rows += panel_row_size) {
        for (int64_t column = 0; column < VNPU_PANEL_COLUMNS; column += lanes) {
            U32 words{};
            VNPU_UNROLLED
            for (int64_t row = 0; row < 4 / element_size; ++row) {
                const auto part =
                    load<Vector>(rows + (row * VNPU_PANEL_COLUMNS + column) * element_size);
                words |= convert<U32>(part) << static_cast<uint32_t>(row * element_size * 8);
            }
            store(panel + column * 4, words);
        }
    }
}

// The low four bits of each lane.
VNPU_INLINE F32 nibbles(U32 words) {
#ifdef __AVX512F__
    return _mm512_permutexvar_ps(bits<__m512i>(words),
                                 F32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
#else
    return convert<F32>(bits<I32>(words & 15u));
#endif
}

// Calls use(row, vector, weights) for the first k rows, in order within each column.
template <typename Use>
VNPU_INLINE void for_each_q4_weight(const std::byte* block, int64_t k, int64_t block_size,
                                    const Use& use) {
    const int64_t block_bytes = (2 + block_size / 8) * panel_row_size;
    uintptr_t ahead = reinterpret_cast<uintptr_t>(block) + 4096;
    const int64_t pace = block_bytes / block_size;
    for (int64_t first = 0; first < k; first += block_size, block += block_bytes) {
        F32 scale[panel_vectors];
        F32 zero_point[panel_vectors];
        VNPU_UNROLLED
        for (int64_t v = 0; v < panel_vectors; ++v) {
            scale[v] = load(block + v * vector_bytes);
            zero_point[v] = load(block + panel_row_size + v * vector_bytes);
        }
        const int64_t end = first + block_size < k ? first + block_size : k;
        const std::byte* values = block + 2 * panel_row_size;
        for (int64_t row = first; row < end; values += panel_row_size) {
            U32 words[panel_vectors];
            VNPU_UNROLLED
            for (int64_t v = 0; v < panel_vectors; ++v) {
                words[v] = load<U32>(values + v * vector_bytes);
            }
            const auto use_row = [&]() __attribute__((always_inline)) {
                VNPU_UNROLLED
                for (int64_t v = 0; v < panel_vectors; ++v) {
                    use(row, v, (nibbles(words[v]) - zero_point[v]) * scale[v]);
                    words[v] >>= 4;
                }
            };
            if (row + 8 > end) {
                for (; row < end; ++row) {
                    use_row();
                }
                break;
            }
            VNPU_UNROLLED
            for (int64_t i = 0; i < 8; ++i, ++row) {
                // So much arithmetic passes for each load that the hardware does not fetch ahead.
                __builtin_prefetch(reinterpret_cast<const void*>(ahead += pace));
                use_row();
            }
        }
    }
}

}  // namespace

void interleave(std::byte* panel, const std::byte* rows, int64_t steps, Product product) {
    (product == Product::bf16 ? interleave_rows<U16> : interleave_rows<U8>)(panel, rows, steps);
}

void flip_signs(std::byte* data, int64_t size) {
    auto* bytes = reinterpret_cast<uint8_t*>(data);
    for (int64_t i = 0; i < size; ++i) {
        bytes[i] ^= 0x80;
    }
}

uint32_t sum_bytes(const std::byte* data, int64_t size) {
    uint32_t sum = 0;
    for (int64_t i = 0; i < size; ++i) {
        sum += static_cast<uint8_t>(data[i]);
    }
    return sum;
}

void unpack_q4(std::byte* f32_panel, const std::byte* blocks, int64_t k, int64_t block_size) {
    for_each_q4_weight(blocks, k, block_size, [&](int64_t row, int64_t v, F32 weights) {
        store(f32_panel + row * panel_row_size + v * vector_bytes, weights);
    });
}

// Gives the same bits as unpacking and then multiplying.
void multiply_q4_row(const GemmBlock& block, std::byte* sums) {
    const std::byte* a = block.a[0] + block.first_step * 4;
    F32 sum[panel_vectors];
    VNPU_UNROLLED
    for (int64_t v = 0; v < panel_vectors; ++v) {
        sum[v] = block.resume ? load(sums + v * vector_bytes) : F32{};
    }
    for_each_q4_weight(block.b, block.steps, block.block_size,
                       [&](int64_t row, int64_t v, F32 weights) {
                           sum[v] = multiply_add(splat(load<float>(a + row * 4)), weights, sum[v]);
                       });
    VNPU_UNROLLED
    for (int64_t v = 0; v < panel_vectors; ++v) {
        store(sums + v * vector_bytes, sum[v]);
    }
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
