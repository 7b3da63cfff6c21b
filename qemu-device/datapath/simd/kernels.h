// SPDX-License-Identifier: MIT
// The inner loops of one SIMD path. They see host memory that has already been checked.
//
// The sources in this folder are compiled once for each path, with that path's compiler flags and
// in that path's namespace. The linker keeps one copy of an inline function, so they must call none
// from outside that namespace: an AVX-512 std::min could end up running on any host. For the same
// reason the structures here have no member functions and no default initialisers.
#pragma once

#include <cstddef>
#include <cstdint>

#include <vnpu/hw/tensor.h>

namespace vnpu::datapath {

// Rows of adjacent elements. Host strides count bytes.
struct Rows {
    std::byte* data;
    int64_t stride;
};

struct Strided {
    std::byte* data;
    int64_t row_stride;
    int64_t column_stride;
};

// Turns rows of 32-bit sums into output. Arrays by column are padded to whole panels.
struct EpilogueBlock {
    Rows out;
    Rows residual;
    uint32_t out_format;       // F32, I8, U8 or I32
    uint32_t residual_format;  // NONE, F32, I8 or U8
    const float* column_scale;
    const float* bias;
    const float* row_scale;  // optional
    float beta;
    float residual_zero_point;
    float out_multiplier;
    float out_divisor;
    int32_t out_zero_point;
    vnpu_tensor_activation activation;  // a CLAMP wherever one will do

    // An integer sum gains integer_bias[c], and loses row_zero_point[r] * column_sums[c] and
    // column_zero_point[c] * row_sums[r]. Either product is optional.
    const int32_t* integer_bias;  // null for floating-point sums
    const int32_t* row_zero_point;
    const int32_t* column_sums;
    const int32_t* column_zero_point;
    const int32_t* row_sums;
};

// What one step along k multiplies: four bytes of each row of `a`, by one row of a panel.
enum class Product : uint8_t { f32, f16, bf16, int8, q4 };

constexpr int64_t most_block_steps = 576;  // over all segments

// Some rows of `a` times a stretch of one panel. Each row is in `segments` separate pieces.
struct GemmBlock {
    const std::byte* const* a;  // [segment][row]
    int64_t rows;
    int64_t segments;
    int64_t first_step;  // in each segment
    int64_t steps;       // likewise
    const std::byte* b;
    int64_t b_stride;               // for each step
    int64_t block_size;             // of Product::q4, which takes one row and one segment
    int64_t columns;                // `b` is read up to the next multiple of 16
    std::byte* sums;                // [rows][VNPU_PANEL_COLUMNS], carried between stretches
    bool resume;                    // start from `sums`, not from zero
    const EpilogueBlock* epilogue;  // for the last stretch; if null, the results go to `sums`
    const std::byte* next_b;        // to be prefetched
    int64_t next_b_size;
    bool avoids_denormals;  // the same bits by way of F64, for hosts that are slow with denormals
};

// One tap of a window, for consecutive output pixels.
struct WindowTap {
    Rows pixels;
    const std::byte* weights;
};

struct WindowBlock {
    Rows out;
    const WindowTap* taps;
    int64_t tap_count;
    int64_t pixels;
    int64_t channels;
};

// Both arrays run through a square, and their rows are consecutive patches.
struct WinogradBlock {
    const Rows* out;
    const Rows* in;
    int64_t tile;
    int64_t patches;
    int64_t channels;
};

struct ElementwiseBlock {
    uint32_t function;
    float alpha;  // with beta, also the limits of VNPU_FN_QUANTIZE
    float beta;
    int64_t rows;
    int64_t columns;
    Rows out;
    Rows in[3];
};

// ROUNDED_SUM of two tensors of bytes, clamped, to bytes.
struct ByteSumBlock {
    ElementwiseBlock sum;  // only the third input is F32
    bool is_signed[2];
    float low;
    float high;
};

struct RowBlock {
    uint32_t function;
    uint32_t flags;
    float alpha;
    int64_t rows;
    int64_t columns;
    int64_t visible;  // columns that the first row sees under VNPU_ROW_CAUSAL; any value
    Rows out;
    Rows in;
    Rows scale;  // optional
    Rows bias;   // optional
};

struct Kernels {
    void (*move)(const Strided& out, const Strided& in, int64_t rows, int64_t columns,
                 int64_t element_size);
    // Between F32 and F16, BF16, I8 or U8.
    void (*widen)(Rows out, Rows in, int64_t rows, int64_t columns, uint32_t in_format);
    void (*narrow)(Rows out, Rows in, int64_t rows, int64_t columns, uint32_t out_format);
    // Makes each step of a BF16 or 8-bit panel from 2 or 4 rows of VNPU_PANEL_COLUMNS elements.
    void (*interleave)(std::byte* panel, const std::byte* rows, int64_t steps, Product product);
    // Converts between I8 and U8 by adding 128.
    void (*flip_signs)(std::byte* data, int64_t size);
    uint32_t (*sum_bytes)(const std::byte* data, int64_t size);
    void (*unpack_q4)(std::byte* f32_panel, const std::byte* blocks, int64_t k, int64_t block_size);

    void (*gemm)(const GemmBlock& block, Product product);
    // `sums` holds the rows from first_row on, padded to a multiple of 16 columns. It is clobbered.
    void (*epilogue)(const EpilogueBlock& block, Rows sums, int64_t first_row, int64_t rows,
                     int64_t columns);

    void (*depthwise_f32)(const WindowBlock& block);
    void (*depthwise_i32)(const WindowBlock& block, int32_t in_zero_point);
    void (*pool_max)(const WindowBlock& block);
    // Gives the I32 number of the first tap with the maximum, or -1.
    void (*pool_argmax)(const WindowBlock& block);
    void (*pool_sum)(const WindowBlock& block, float divisor);
    void (*winograd_in)(const WinogradBlock& block);
    // Returns how many patches come before the first with a result that is not finite.
    int64_t (*winograd_out)(const WinogradBlock& block);

    // F32, but for the I64 result of ARGMAX and ARGMIN. These return false for a function that has
    // no vector form.
    bool (*elementwise)(const ElementwiseBlock& block);
    bool (*row)(const RowBlock& block);
    void (*add_bytes)(const ByteSumBlock& block);
};

namespace portable {
extern const Kernels kernel_table;
}
namespace avx2 {
extern const Kernels kernel_table;
}
namespace avx512 {
extern const Kernels kernel_table;
}

}  // namespace vnpu::datapath
