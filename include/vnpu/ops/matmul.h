/* SPDX-License-Identifier: MIT */
/* Matrix multiplication, and the packed weights and epilogue that convolution shares with it. */
#ifndef VNPU_OPS_MATMUL_H
#define VNPU_OPS_MATMUL_H

#include <vnpu/ops/tensor.h>

VNPU_BEGIN_DECLS

/*
 * Weights in the layout that the device reads fastest. Packing takes two calls: with `data` null it
 * only fills in the rest; then point `data` at `size` bytes, aligned to 64, and call again. The
 * structure is plain data, but it is valid only for the library's version that made it.
 */
typedef struct vnpu_packed_weights {
    void* data;
    uint64_t size;
    uint64_t layout[14]; /* private */
} vnpu_packed_weights;

/*
 * What becomes of each sum, in F32. Every part is optional, and a column is an output channel.
 *   v = sum * alpha * column_scale * row_scale + bias
 *   v = activation(v + beta * (residual - residual_zero_point))
 *   out = v, or for I8 and U8: saturate(round_to_even(v / out_scale) + out_zero_point)
 * An I32 bias is added to an integer sum before the scales instead. An I32 output is that integer,
 * and allows no other part.
 */
typedef struct vnpu_epilogue {
    uint32_t struct_size;
    vnpu_activation activation;
    const float* alpha;              /* in the caller's memory; null for 1 */
    const float* beta;               /* likewise */
    const vnpu_tensor* bias;         /* one element, or one for each column */
    const vnpu_tensor* column_scale; /* likewise */
    const vnpu_tensor* row_scale;    /* one element, or for a matmul one for each row */
    const vnpu_tensor* residual;     /* broadcasts to the output, and may be the output itself */
    float out_scale;                 /* 0 for 1 */
    int32_t out_zero_point;
    int32_t residual_zero_point;
    uint32_t reserved;
} vnpu_epilogue;

/*
 * With block_size 0, `matrix` is [k, n], and floating-point values can change type on the way.
 *
 * Otherwise the weights have 4 bits (generation 2), as in ONNX Runtime's MatMulNBits. `matrix` is
 * U8 [(k + 1) / 2, n], with the even row in the low bits. A weight is (value - zero point) * scale.
 */
typedef struct vnpu_pack_matrix_desc {
    uint32_t struct_size;
    vnpu_data_type type; /* F32, F16, BF16, I8 or U8; 0 for that of `matrix` */
    const vnpu_tensor* matrix;
    uint32_t block_size; /* rows that share a scale: a power of two from 16 to 256 */
    uint32_t reserved;
    int64_t k;                      /* this and the rest: for 4-bit weights only */
    const vnpu_tensor* scales;      /* [blocks, n] */
    const vnpu_tensor* zero_points; /* [blocks, n], of any type; null for 8 */
} vnpu_pack_matrix_desc;

VNPU_API vnpu_status vnpu_op_pack_matrix(vnpu_stream stream, const vnpu_pack_matrix_desc* desc,
                                         vnpu_packed_weights* packed, vnpu_op_call* call);

/*
 * out[..., m, n] = epilogue(a[..., m, k] * b[..., k, n]), where the leading axes broadcast. The
 * type of `b` selects the arithmetic:
 * - F32, F16 or 4-bit: `a` is F32, F16 or BF16; products and sums are F32.
 * - BF16: likewise, but `a` is first rounded to BF16.
 * - I8 or U8: so is `a`; (a - a_zero_point) * (b - b_zero_point) is summed in 32 bits.
 *
 * `out` is F32, F16, BF16, I8, U8 or, for integer sums, I32.
 *
 * F64 and the wider integers work too, with one type throughout and no epilogue, but slowly.
 */
typedef struct vnpu_matmul_desc {
    uint32_t struct_size;
    uint32_t reserved;
    const vnpu_tensor* out;
    const vnpu_tensor* a;
    const vnpu_tensor* b; /* give this or packed_b */
    const vnpu_packed_weights* packed_b;
    const vnpu_tensor* a_zero_point; /* optional: one element, or one for each row */
    const vnpu_tensor* b_zero_point; /* optional: one element, or one for each column */
    const vnpu_epilogue* epilogue;   /* optional */
} vnpu_matmul_desc;

VNPU_API vnpu_status vnpu_op_matmul(vnpu_stream stream, const vnpu_matmul_desc* desc,
                                    vnpu_op_call* call);

VNPU_END_DECLS

#endif
