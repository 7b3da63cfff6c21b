/* SPDX-License-Identifier: MIT */
/*
 * Convolution and pooling. An image is [batch, one to three spatial axes, channels]. Other memory
 * orders work as permuted views, at the cost of a copy.
 */
#ifndef VNPU_OPS_CONVOLUTION_H
#define VNPU_OPS_CONVOLUTION_H

#include <vnpu/ops/matmul.h>

VNPU_BEGIN_DECLS

#define VNPU_MAX_SPATIAL_AXES 3

/*
 * Indexed by spatial axis, outermost first. Output o reads the inputs
 * o * step - pad_before + tap * dilation. The output tensor says how many outputs there are.
 */
typedef struct vnpu_window {
    int32_t steps[VNPU_MAX_SPATIAL_AXES];     /* 0 for 1 */
    int32_t dilations[VNPU_MAX_SPATIAL_AXES]; /* 0 for 1 */
    int32_t pads_before[VNPU_MAX_SPATIAL_AXES];
    int32_t pads_after[VNPU_MAX_SPATIAL_AXES]; /* matter to VNPU_POOLING_AVERAGE_PADDED alone */
} vnpu_window;

/* Input i adds to the outputs i * step - pad_before + tap * dilation; a pad may be negative. */
#define VNPU_FILTER_TRANSPOSED (1u << 0)
/*
 * Rules out Winograd's method, which wide 3 x 3 F32 filters otherwise get. That is faster, but
 * takes 2.8 times the memory and rounds its sums differently.
 */
#define VNPU_FILTER_DIRECT (1u << 1)

/* The packed filter serves images of any size and number, with any padding. */
typedef struct vnpu_pack_filter_desc {
    uint32_t struct_size;
    vnpu_data_type type; /* as for vnpu_op_pack_matrix */
    /*
     * [output channels, taps..., input channels / groups], or if transposed
     * [input channels, taps..., output channels / groups]: ONNX's filter with axis 1 moved last.
     */
    const vnpu_tensor* filter;
    uint32_t groups; /* 0 for 1 */
    uint32_t flags;
    vnpu_window window; /* the steps and dilations that it will be used with */
} vnpu_pack_filter_desc;

VNPU_API vnpu_status vnpu_op_pack_filter(vnpu_stream stream, const vnpu_pack_filter_desc* desc,
                                         vnpu_packed_weights* packed, vnpu_op_call* call);

/* Types are as for vnpu_op_matmul, with `in` as `a`. Padding adds nothing to a sum. */
typedef struct vnpu_convolution_desc {
    uint32_t struct_size;
    uint32_t reserved;
    const vnpu_tensor* out;
    const vnpu_tensor* in;
    const vnpu_packed_weights* filter;
    const vnpu_tensor* in_zero_point;     /* optional: one element */
    const vnpu_tensor* filter_zero_point; /* optional: one element, or one an output channel */
    const vnpu_epilogue* epilogue;        /* optional */
    vnpu_window window;
} vnpu_convolution_desc;

VNPU_API vnpu_status vnpu_op_convolution(vnpu_stream stream, const vnpu_convolution_desc* desc,
                                         vnpu_op_call* call);

typedef enum vnpu_pooling {
    VNPU_POOLING_MAX = 0,
    VNPU_POOLING_SUM = 1,
    VNPU_POOLING_AVERAGE = 2,        /* over the taps inside the input */
    VNPU_POOLING_AVERAGE_PADDED = 3, /* over the taps inside the input and its padding */
    VNPU_POOLING_ARGMAX = 4,         /* the first maximum's row-major pixel within its image */
    VNPU_POOLING_MAX_ENUM = 0x7fffffff
} vnpu_pooling;

typedef struct vnpu_pool_desc {
    uint32_t struct_size;
    vnpu_pooling function;
    const vnpu_tensor* out; /* of any type */
    const vnpu_tensor* in;  /* F32, F16, BF16, I8 or U8 */
    vnpu_window window;
    int32_t taps[VNPU_MAX_SPATIAL_AXES];
    uint32_t reserved;
} vnpu_pool_desc;

VNPU_API vnpu_status vnpu_op_pool(vnpu_stream stream, const vnpu_pool_desc* desc,
                                  vnpu_op_call* call);

VNPU_END_DECLS

#endif
