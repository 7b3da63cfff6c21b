/* SPDX-License-Identifier: MIT */
/* The fused operators of transformers, for F32, F16 and BF16. */
#ifndef VNPU_OPS_ATTENTION_H
#define VNPU_OPS_ATTENTION_H

#include <vnpu/ops/tensor.h>

VNPU_BEGIN_DECLS

#define VNPU_ATTENTION_CAUSAL      (1u << 0) /* query i sees the keys up to i + causal_offset */
#define VNPU_ATTENTION_ZERO_MASKED (1u << 1) /* a query that sees no key gives zeros, not NaN */
#define VNPU_ATTENTION_ZERO_NAN    (1u << 2) /* any NaN of the softmax becomes zero */

#define VNPU_ATTENTION_MAX_KEYS      196608
#define VNPU_ATTENTION_MAX_HEAD_SIZE 16384

/*
 * out = softmax(scale * query * key^T + mask) * value. `heads` is a multiple of `key heads`, and
 * neighbouring heads share one. A KV cache is a view of a longer buffer. No keys at all give zeros.
 */
typedef struct vnpu_attention_desc {
    uint32_t struct_size;
    uint32_t flags;
    const vnpu_tensor* out;   /* [batch, heads, queries, value size] */
    const vnpu_tensor* query; /* [batch, heads, queries, size] */
    const vnpu_tensor* key;   /* [batch, key heads, keys, size] */
    const vnpu_tensor* value; /* [batch, key heads, keys, value size] */
    /* Optional; broadcasts to [batch, heads, queries, keys]. If BOOL, false adds -infinity. */
    const vnpu_tensor* mask;
    /*
     * Optional; I32 or I64, and broadcasts to [batch]. Only this many keys exist, and the count
     * less `queries` is added to causal_offset. So one recording serves a cache as it grows.
     */
    const vnpu_tensor* key_counts;
    const float* scale; /* in the caller's memory; null for 1 / sqrt(size) */
    int32_t causal_offset;
    float soft_cap; /* unless 0, a score s becomes soft_cap * tanh(s / soft_cap) before the mask */
    /* Optional; BOOL, and broadcasts like `mask`. Where false, the score before the mask is 0. */
    const vnpu_tensor* kept;
} vnpu_attention_desc;

VNPU_API vnpu_status vnpu_op_attention(vnpu_stream stream, const vnpu_attention_desc* desc,
                                       vnpu_op_call* call);

/* Pair i is elements 2i and 2i + 1, not i and pairs + i. */
#define VNPU_ROPE_INTERLEAVED (1u << 0)

/*
 * Rotary position embedding: turns each pair (x, y) of the last axis into (x cos - y sin,
 * x sin + y cos), and copies the elements after the pairs. It may work in place.
 */
typedef struct vnpu_rope_desc {
    uint32_t struct_size;
    uint32_t flags;
    const vnpu_tensor* out;
    const vnpu_tensor* in;
    const vnpu_tensor* cos; /* [..., pairs]; the leading axes broadcast to those of `in` */
    const vnpu_tensor* sin; /* likewise */
} vnpu_rope_desc;

VNPU_API vnpu_status vnpu_op_rope(vnpu_stream stream, const vnpu_rope_desc* desc,
                                  vnpu_op_call* call);

VNPU_END_DECLS

#endif
