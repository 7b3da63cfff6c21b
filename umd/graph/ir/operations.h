// SPDX-License-Identifier: MIT
// The IR's operations. Their numbers and the layout of Attributes are part of the .vnpu format, so
// a new operation goes last, and a new attribute needs a new version of the format.
#pragma once

#include <vnpu/ops.h>

#include "graph/ir/shape.h"

namespace vnpu::graph {

// Each comment lists the operands, then the attributes that matter. "?" marks an operand that may
// be absent, and "*" one whose value the CPU needs in order to plan. Without a remark, the meaning
// is that of ONNX's operator or of the vnpu_op_ function of the same name.
enum class Op : uint32_t {
    shape,        // x
    iota,         // count*. The I64 numbers from 0 to count - 1
    reshape,      // x, shape*; flags: allow_zero
    squeeze,      // x, axes*
    unsqueeze,    // x, axes*
    transpose,    // x; axes
    slice,        // x, starts*, ends*, axes*?, steps*?
    expand,       // x, shape*
    concat,       // x...; axis
    pad,          // x, pads*, value?, axes*?; function
    resize,       // x, region*?, scales*?, sizes*?; function, mode: the coordinates, flags, axes,
                  // alpha: the cubic coefficient, beta: the extrapolation value
    gather,       // table, indices; mode, axis
    scatter,      // table, indices, updates; mode, axis, function
    cast,         // x; type
    elementwise,  // a, b?, c?; function, alpha, beta, activation, type
    reduce,       // x, axes*; function, flags, type. The reduced axes stay, with extent 1
    scan,         // x, axis*; function, flags
    softmax,      // x; axes, flags, alpha: the scale
    normalize,    // x, scale?, bias?; function, axes, alpha: epsilon
    top_k,        // x, k* -> values, indices; axis, flags
    dynamic_quantize,  // x -> y, scale, zero point
    matmul,            // product::Operand; activation, type, requantization. Rank 2 or more
    convolution,       // likewise, and window, count: the groups, flags. Channels are axis 1
    pool,              // x; function, window
    attention,         // query, key, value, mask?, kept?; flags, alpha: scale, beta: soft cap
    rope,              // x, cos, sin; flags
    pack_matrix,  // matrix, scales?, zero points?; type; for 4 bits, mode: block size, count: rows
    pack_filter,  // filter; type, window, count, flags
    branch,       // condition* -> the results of the first body if true, else of the second
    loop,         // limit*?, condition*?, carried... -> carried..., stacked...; one body, as ONNX's
    custom,       // any?... -> any...; Node::custom, for an operator that the program registered
    require,      // condition*; mode: a Requirement. Refuses a run in which it is false
};

constexpr uint32_t op_count = static_cast<uint32_t>(Op::require) + 1;

// What the nodes after a `require` rely on.
enum class Requirement : uint32_t {
    supported_rank,
    parts_add_up,
    equal_lengths,
};

// The operands of matmul and convolution; all but the first two are optional. Unlike that of
// vnpu_epilogue, the residual broadcasts in both directions.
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
}  // namespace product

constexpr uint32_t reshape_allow_zero = 1;

// Beside VNPU_RESIZE_ANTIALIAS and VNPU_RESIZE_EXCLUDE_OUTSIDE: keep the aspect ratio.
constexpr uint32_t resize_not_larger = 1U << 16;
constexpr uint32_t resize_not_smaller = 1U << 17;

// Beside VNPU_ATTENTION_ flags: the mask is causal. VNPU_ATTENTION_CAUSAL would skip the hidden
// keys instead, and lose a NaN among them.
constexpr uint32_t attention_causal_mask = 1U << 16;

enum class AutoPad : int32_t { none, same_upper, same_lower };

struct Window {
    using PerAxis = std::array<int32_t, VNPU_MAX_SPATIAL_AXES>;

    PerAxis taps{};  // of pooling; a convolution's are its filter's
    PerAxis steps{1, 1, 1};
    PerAxis dilations{1, 1, 1};
    PerAxis pads_before{};
    PerAxis pads_after{};
    PerAxis output_padding{};  // this and the next: of a transposed convolution
    PerAxis output_shape{};    // 0 to derive it from the pads
    AutoPad auto_pad = AutoPad::none;
    int32_t ceil_mode = 0;
};

struct Requantization {
    float scale = 0;  // 0 unless the output is I8 or U8
    int32_t zero_point = 0;
};

// Plain data without padding, so that it is compared, hashed and stored as bytes.
struct Attributes {
    uint32_t function = 0;
    uint32_t mode = 0;
    uint32_t flags = 0;
    DataType type = VNPU_TYPE_NONE;  // of the result; none for that of the first operand
    int64_t axis = 0;
    int64_t count = 0;
    Dims axes;
    float alpha = 0;
    float beta = 0;
    vnpu_activation activation{};
    Window window;
    Requantization requantization;
};
static_assert(sizeof(Attributes) == 224 && std::is_trivially_copyable_v<Attributes>);

struct OpInfo {
    const char* name;
    uint8_t required_operands;
    uint8_t operands;       // 0 for any number
    uint8_t results;        // 0 if the bodies decide
    uint8_t plan_operands;  // bit i: operand i is marked "*"
    bool runs_on_cpu;       // when its operands are small and known
    uint32_t flags = 0;     // those that it knows

    bool plans_with(size_t operand) const { return operand < 8 && (plan_operands >> operand & 1); }
};

const OpInfo& info(Op op);

// Whether the result is the first operand's elements, with other strides at most.
inline bool is_view(Op op) {
    return op >= Op::reshape && op <= Op::expand;
}

}  // namespace vnpu::graph
