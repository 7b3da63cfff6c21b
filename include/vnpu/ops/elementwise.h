/* SPDX-License-Identifier: MIT */
/* Operators that treat each element on its own. Copy and fill take every type, and
 * the others none that is for storage only. */
#ifndef VNPU_OPS_ELEMENTWISE_H
#define VNPU_OPS_ELEMENTWISE_H

#include <vnpu/ops/tensor.h>

VNPU_BEGIN_DECLS

/* `in` broadcasts to `out`, and is converted as by ONNX's Cast if the types differ. */
VNPU_API vnpu_status vnpu_op_copy(vnpu_stream stream, const vnpu_tensor* out, const vnpu_tensor* in,
                                  vnpu_op_call* call);

/* `element` is one value of the tensor's type, in the caller's memory. */
VNPU_API vnpu_status vnpu_op_fill(vnpu_stream stream, const vnpu_tensor* out, const void* element,
                                  vnpu_op_call* call);

/*
 * out = activation(function(a, b, c)). The inputs broadcast to `out`, and one may be `out` itself.
 * Types may differ: arithmetic is in F64 if an input is; else in F32 if an input is floating-point
 * or the function has no integer form; else in 64-bit integers. A power with one integer and one
 * floating-point input is in F64. An integer division or remainder by zero goes to the call's
 * `data_error` and gives 0, or without a `data_error` faults the context.
 */
typedef struct vnpu_elementwise_desc {
    uint32_t struct_size;
    uint32_t function; /* vnpu_function, which includes select, quantise and dequantise */
    const vnpu_tensor* out;
    const vnpu_tensor* a;
    const vnpu_tensor* b; /* null unless the function takes it */
    const vnpu_tensor* c; /* likewise */
    float alpha;          /* for the functions that name them */
    float beta;
    vnpu_activation activation; /* with F32 arithmetic only */
    uint32_t reserved;
} vnpu_elementwise_desc;

VNPU_API vnpu_status vnpu_op_elementwise(vnpu_stream stream, const vnpu_elementwise_desc* desc,
                                         vnpu_op_call* call);

/*
 * ONNX's DynamicQuantizeLinear: maps the range of `in`, widened to include 0, onto 0 to 255. A NaN
 * has no part in the range, and becomes 0.
 */
typedef struct vnpu_dynamic_quantize_desc {
    uint32_t struct_size;
    uint32_t reserved;
    const vnpu_tensor* out;        /* U8 */
    const vnpu_tensor* scale;      /* output: one F32 */
    const vnpu_tensor* zero_point; /* output: one U8 */
    const vnpu_tensor* in;         /* F32, F16 or BF16 */
} vnpu_dynamic_quantize_desc;

VNPU_API vnpu_status vnpu_op_dynamic_quantize(vnpu_stream stream,
                                              const vnpu_dynamic_quantize_desc* desc,
                                              vnpu_op_call* call);

VNPU_END_DECLS

#endif
