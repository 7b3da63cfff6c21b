// SPDX-License-Identifier: MIT
// The graph compiler's operations. The builder's C names, the .vnpu format, explanations and the
// manual's table all derive from these declarations, so a name or a default never changes.
//
// In a list of operands, "?" marks one that may be omitted, "..." any number of them, and "*" one
// whose elements the CPU needs in order to plan. An axis may count from the end. A `type` is that
// of the result, and VNPU_TYPE_NONE stands for the first operand's. Where a summary says no more,
// the meaning is that of the vnpu_op_ function of the same name.
#pragma once

#include <vnpu/graph/attributes.hpp>
#include <vnpu/ops.h>

namespace vnpu::op {

struct Signature {
    const char* name;
    const char* operands;  // and after "->", the results, unless there is one
    const char* summary;
    uint32_t bodies = 0;
};

// Shapes and views. A view moves no data.

struct Shape {
    static constexpr Signature signature{"shape", "x", "The extents of x, as int64"};
};

struct Iota {
    static constexpr Signature signature{"iota", "count*", "The int64 numbers 0 to count - 1"};
};

struct Reshape {
    static constexpr Signature signature{
        "reshape", "x, shape*", "An extent of -1 is inferred, and 0 copies x's unless allow_zero"};
    bool allow_zero = false;
    VNPU_ATTRIBUTES(allow_zero)
};

struct Squeeze {
    static constexpr Signature signature{"squeeze", "x, axes*", "Removes axes of one element"};
};

struct Unsqueeze {
    static constexpr Signature signature{"unsqueeze", "x, axes*", "Inserts axes of one element"};
};

struct Transpose {
    static constexpr Signature signature{"transpose", "x", "Axis i is axis order[i] of x"};
    shapes::Dims order;
    VNPU_ATTRIBUTES(order)
};

struct Slice {
    static constexpr Signature signature{
        "slice", "x, starts*, ends*, axes*?, steps*?",
        "As in Python: a bound may count from the end, and is clamped"};
};

struct Expand {
    static constexpr Signature signature{"expand", "x, shape*", "Broadcasts x and the shape"};
};

struct BitCast {
    static constexpr Signature signature{"bit_cast", "x",
                                         "The same bits, as another type of the same size"};
    vnpu_data_type type = VNPU_TYPE_NONE;
    VNPU_ATTRIBUTES(type)
};

// Copies.

struct Concat {
    static constexpr Signature signature{"concat", "first, others...", "Joins along an axis"};
    int64_t axis = 0;
    VNPU_ATTRIBUTES(axis)
};

struct Pad {
    static constexpr Signature signature{"pad", "x, pads*, value?, axes*?",
                                         "The pads before each axis, then those after each"};
    vnpu_pad_mode mode = VNPU_PAD_CONSTANT;
    VNPU_ATTRIBUTES(mode)
};

// What becomes of sizes that would distort the image.
enum class AspectRatio : int32_t { stretch, not_larger, not_smaller };

struct Resize {
    static constexpr Signature signature{"resize", "x, region*?, scales*?, sizes*?",
                                         "Resamples the axes, by either scales or sizes"};
    shapes::Dims axes;
    vnpu_resize_mode mode = VNPU_RESIZE_NEAREST_PREFER_FLOOR;
    vnpu_resize_coordinates coordinates = VNPU_COORDINATES_HALF_PIXEL;
    AspectRatio aspect_ratio = AspectRatio::stretch;
    bool antialias = false;
    bool exclude_outside = false;
    float cubic_coefficient = -0.75F;
    float extrapolation_value = 0;
    VNPU_ATTRIBUTES(axes, mode, coordinates, aspect_ratio, antialias, exclude_outside,
                    cubic_coefficient, extrapolation_value)
};

struct Gather {
    static constexpr Signature signature{"gather", "table, indices", "What the indices select"};
    int64_t axis = 0;
    vnpu_index_mode mode = VNPU_INDEX_SLICES;
    VNPU_ATTRIBUTES(axis, mode)
};

struct Scatter {
    static constexpr Signature signature{"scatter", "table, indices, updates",
                                         "The table, with what the indices select updated"};
    int64_t axis = 0;
    vnpu_index_mode mode = VNPU_INDEX_SLICES;
    uint32_t combine = 0;  // 0 replaces; or VNPU_FN_ADD, _MUL, _MIN or _MAX
    VNPU_ATTRIBUTES(axis, mode, combine)
};

// Arithmetic on elements.

struct Cast {
    static constexpr Signature signature{"cast", "x", "Converts as vnpu_op_copy does"};
    vnpu_data_type type = VNPU_TYPE_NONE;
    VNPU_ATTRIBUTES(type)
};

struct Activation {
    operator vnpu_activation() const { return {function, alpha, beta}; }

    uint32_t function = VNPU_FN_IDENTITY;  // up to VNPU_FN_SHRINK
    float alpha = 0;
    float beta = 0;
    VNPU_ATTRIBUTES(function, alpha, beta)
};

struct Elementwise {
    static constexpr Signature signature{
        "elementwise", "a, b?, c?",
        "Operands broadcast. Without a type, a test gives bool, and a selection the type of b"};
    uint32_t function = VNPU_FN_IDENTITY;  // a vnpu_function
    vnpu_data_type type = VNPU_TYPE_NONE;
    float alpha = 0;
    float beta = 0;
    Activation activation;
    VNPU_ATTRIBUTES(function, type, alpha, beta, activation)
};

struct DynamicQuantize {
    static constexpr Signature signature{"dynamic_quantize", "x -> y, scale, zero_point",
                                         "Maps the range of x onto uint8"};
};

// Work along axes.

struct Reduce {
    static constexpr Signature signature{
        "reduce", "x, axes*", "The axes stay, with one element. Without a type, an index is int64"};
    uint32_t function = VNPU_ROW_SUM;  // up to VNPU_ROW_ARGMIN
    vnpu_data_type type = VNPU_TYPE_NONE;
    bool last_index = false;  // of equal extremes
    VNPU_ATTRIBUTES(function, type, last_index)
};

struct Scan {
    static constexpr Signature signature{"scan", "x, axis*", "Running sums or products"};
    uint32_t function = VNPU_ROW_CUMSUM;  // or VNPU_ROW_CUMPROD
    bool exclusive = false;
    bool reverse = false;
    VNPU_ATTRIBUTES(function, exclusive, reverse)
};

struct Softmax {
    static constexpr Signature signature{"softmax", "x", "Of scale * x, over the axes together"};
    shapes::Dims axes{-1};
    vnpu_data_type type = VNPU_TYPE_NONE;
    float scale = 1;
    bool log = false;
    bool zero_masked = false;
    VNPU_ATTRIBUTES(axes, type, scale, log, zero_masked)
};

struct Normalize {
    static constexpr Signature signature{"normalize", "x, scale?, bias?",
                                         "Layer or RMS normalisation, over the axes together"};
    uint32_t function = VNPU_ROW_LAYER_NORM;  // or VNPU_ROW_RMS_NORM
    shapes::Dims axes{-1};
    vnpu_data_type type = VNPU_TYPE_NONE;
    float epsilon = 1e-5F;
    VNPU_ATTRIBUTES(function, axes, type, epsilon)
};

struct TopK {
    static constexpr Signature signature{"top_k", "x, k* -> values, indices",
                                         "The best k along an axis, best first"};
    int64_t axis = -1;
    bool smallest = false;
    VNPU_ATTRIBUTES(axis, smallest)
};

// Products and windows. An image is [batch, channels, spatial axes...], in any memory order.

// The operands of a matmul or a convolution. They are used as vnpu_epilogue says, but the residual
// may also be larger than the product.
namespace product {
enum Operand : uint8_t {
    input,
    weights,
    bias,
    residual,
    input_zero_point,
    weights_zero_point,
    column_scale,
    row_scale,
    operand_count,
};
constexpr const char* operand_names =
    "input, weights, bias?, residual?, input_zero_point?, weights_zero_point?, column_scale?, "
    "row_scale?";
}  // namespace product

struct Epilogue {
    vnpu_data_type type = VNPU_TYPE_NONE;
    Activation activation;
    float out_scale = 0;  // this and the next: for a result of I8 or U8
    int32_t out_zero_point = 0;
    VNPU_ATTRIBUTES(type, activation, out_scale, out_zero_point)
};

struct MatMul {
    static constexpr Signature signature{"matmul", product::operand_names,
                                         "Two axes or more; the leading ones broadcast"};
    Epilogue epilogue;
    VNPU_ATTRIBUTES(epilogue)
};

using PerAxis = std::array<int32_t, VNPU_MAX_SPATIAL_AXES>;

// Pads so that there is an output for each step, with an odd pad's larger half after or before.
enum class AutoPad : int32_t { none, same_upper, same_lower };

struct Window {
    PerAxis steps{1, 1, 1};
    PerAxis dilations{1, 1, 1};
    PerAxis pads_before{};
    PerAxis pads_after{};
    AutoPad auto_pad = AutoPad::none;
    bool ceil_mode = false;  // a last window may reach past the padding
    VNPU_ATTRIBUTES(steps, dilations, pads_before, pads_after, auto_pad, ceil_mode)
};

struct Convolution {
    static constexpr Signature signature{
        "convolution", product::operand_names,
        "The weights are [outputs, inputs of a group, taps...], or if transposed [inputs, outputs "
        "of a group, taps...]"};
    int64_t groups = 1;
    Window window;
    bool transposed = false;
    PerAxis output_padding{};  // this and the next: if transposed
    PerAxis output_shape{};    // 0 to derive it from the pads
    Epilogue epilogue;
    VNPU_ATTRIBUTES(groups, window, transposed, output_padding, output_shape, epilogue)
};

struct Pool {
    static constexpr Signature signature{"pool", "image",
                                         "A window has taps[i] elements on axis i"};
    vnpu_pooling function = VNPU_POOLING_MAX;
    vnpu_data_type type = VNPU_TYPE_NONE;
    PerAxis taps{};
    Window window;
    VNPU_ATTRIBUTES(function, type, taps, window)
};

// These give weights that only a product can read. The passes add the first two.

struct PackMatrix {
    static constexpr Signature signature{"pack_matrix", "matrix", "A matmul's weights, packed"};
    vnpu_data_type type = VNPU_TYPE_NONE;
    VNPU_ATTRIBUTES(type)
};

struct PackFilter {
    static constexpr Signature signature{"pack_filter", "filter",
                                         "A convolution's weights, packed"};
    vnpu_data_type type = VNPU_TYPE_NONE;
    int64_t groups = 1;
    PerAxis steps{1, 1, 1};
    PerAxis dilations{1, 1, 1};
    bool transposed = false;
    VNPU_ATTRIBUTES(type, groups, steps, dilations, transposed)
};

struct PackBlocks {
    static constexpr Signature signature{
        "pack_blocks", "pairs, scales, zero_points?",
        "A matmul's weights of 4 bits, as for vnpu_op_pack_matrix; generation 2"};
    vnpu_data_type type = VNPU_TYPE_F32;
    int64_t rows = 0;
    uint32_t block_size = 32;
    VNPU_ATTRIBUTES(type, rows, block_size)
};

// Transformers.

struct Attention {
    static constexpr Signature signature{
        "attention", "query, key, value, mask?, kept?",
        "Each is [batch, heads, positions, size]; batches and heads broadcast"};
    float scale = 0;  // 0 for 1 / sqrt(size)
    float soft_cap = 0;
    bool causal = false;       // skips the keys after a query's position
    bool causal_mask = false;  // masks them instead, so that a NaN among them is not lost
    bool zero_masked = false;
    bool zero_nan = false;
    VNPU_ATTRIBUTES(scale, soft_cap, causal, causal_mask, zero_masked, zero_nan)
};

struct Rope {
    static constexpr Signature signature{"rope", "x, cos, sin", "Rotary position embedding"};
    bool interleaved = false;
    VNPU_ATTRIBUTES(interleaved)
};

// Control.

struct Branch {
    static constexpr Signature signature{
        "branch", "condition* -> results...",
        "The results of the first body if the condition holds, else those of the second", 2};
};

struct Loop {
    static constexpr Signature signature{
        "loop", "limit*?, condition*?, carried... -> carried..., stacked...",
        "The body takes the iteration's number, the condition and the carried values. It gives the "
        "next condition, the next carried values, and values to stack",
        1};
};

struct Require {
    static constexpr Signature signature{"require", "condition*",
                                         "Refuses, with the message, a run in which it is false"};
    std::string message;
    bool unsupported = false;  // VNPU_ERROR_UNSUPPORTED rather than VNPU_ERROR_INVALID_ARGUMENT
    VNPU_ATTRIBUTES(message, unsupported)
};

struct Custom {
    static constexpr Signature signature{"custom", "inputs?... -> outputs...",
                                         "An operator that the program has registered"};
    std::string domain;
    std::string name;
    int64_t opset = 1;
    uint32_t output_count = 1;
    Attributes attributes;  // for its callbacks
    VNPU_ATTRIBUTES(domain, name, opset, output_count, attributes)
};

}  // namespace vnpu::op
