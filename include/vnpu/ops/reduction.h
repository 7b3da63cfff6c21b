/* SPDX-License-Identifier: MIT */
/*
 * Operators that work along axes. They take every type, and the type of `in` selects the arithmetic
 * as for vnpu_op_elementwise. In `axes`, bit i stands for axis i. Scan, softmax and normalise may
 * work in place.
 */
#ifndef VNPU_OPS_REDUCTION_H
#define VNPU_OPS_REDUCTION_H

#include <vnpu/ops/tensor.h>

VNPU_BEGIN_DECLS

#define VNPU_REDUCE_LAST_INDEX (1u << 0) /* ARGMAX, ARGMIN: the last of equals, not the first */

/* No elements give the function's identity. An index is row-major within the reduced axes. */
typedef struct vnpu_reduce_desc {
    uint32_t struct_size;
    uint32_t function;      /* VNPU_ROW_SUM to VNPU_ROW_ARGMIN */
    const vnpu_tensor* out; /* in the shape of `in`, with extent 1 on the reduced axes */
    const vnpu_tensor* in;
    uint32_t axes;
    uint32_t flags;
} vnpu_reduce_desc;

VNPU_API vnpu_status vnpu_op_reduce(vnpu_stream stream, const vnpu_reduce_desc* desc,
                                    vnpu_op_call* call);

#define VNPU_SCAN_EXCLUSIVE (1u << 0)
#define VNPU_SCAN_REVERSE   (1u << 1)

typedef struct vnpu_scan_desc {
    uint32_t struct_size;
    uint32_t function; /* VNPU_ROW_CUMSUM or VNPU_ROW_CUMPROD */
    const vnpu_tensor* out;
    const vnpu_tensor* in;
    uint32_t axis;
    uint32_t flags;
} vnpu_scan_desc;

VNPU_API vnpu_status vnpu_op_scan(vnpu_stream stream, const vnpu_scan_desc* desc,
                                  vnpu_op_call* call);

#define VNPU_SOFTMAX_LOG         (1u << 0)
#define VNPU_SOFTMAX_ZERO_MASKED (1u << 1) /* all -infinity gives zeros, not NaN; not with LOG */

/* The softmax of scale * in + bias, over all of `axes` together. */
typedef struct vnpu_softmax_desc {
    uint32_t struct_size;
    uint32_t flags;
    const vnpu_tensor* out;
    const vnpu_tensor* in;
    const vnpu_tensor* bias; /* optional; broadcasts */
    const float* scale;      /* in the caller's memory; null for 1 */
    uint32_t axes;
    uint32_t reserved;
} vnpu_softmax_desc;

VNPU_API vnpu_status vnpu_op_softmax(vnpu_stream stream, const vnpu_softmax_desc* desc,
                                     vnpu_op_call* call);

/* Layer, instance and group normalisation differ only in the views and `axes`. */
typedef struct vnpu_normalize_desc {
    uint32_t struct_size;
    uint32_t function; /* VNPU_ROW_LAYER_NORM or VNPU_ROW_RMS_NORM */
    const vnpu_tensor* out;
    const vnpu_tensor* in;
    const vnpu_tensor* scale; /* optional; broadcasts */
    const vnpu_tensor* bias;  /* likewise */
    uint32_t axes;
    float epsilon;
} vnpu_normalize_desc;

VNPU_API vnpu_status vnpu_op_normalize(vnpu_stream stream, const vnpu_normalize_desc* desc,
                                       vnpu_op_call* call);

#define VNPU_TOP_K_SMALLEST (1u << 0)

/* The best k along `axis`, best first. NaN is the largest value, and the earlier of equals wins. */
typedef struct vnpu_top_k_desc {
    uint32_t struct_size;
    uint32_t flags;
    const vnpu_tensor* values;  /* output; its extent on `axis` is k */
    const vnpu_tensor* indices; /* output; I32 or I64, in the same shape */
    const vnpu_tensor* in;
    uint32_t axis;
    uint32_t reserved;
} vnpu_top_k_desc;

VNPU_API vnpu_status vnpu_op_top_k(vnpu_stream stream, const vnpu_top_k_desc* desc,
                                   vnpu_op_call* call);

VNPU_END_DECLS

#endif
