/* SPDX-License-Identifier: MIT */
/*
 * Gather and scatter, for every type. Indices are I32 or I64, and negative ones count from the end.
 * One that is out of range goes to the call's `data_error`, and gathers zeros or scatters nothing.
 * Without a `data_error` it faults the context, with a message that gives the index.
 */
#ifndef VNPU_OPS_INDEXING_H
#define VNPU_OPS_INDEXING_H

#include <vnpu/ops/tensor.h>

VNPU_BEGIN_DECLS

/* How `indices` selects from `table`, and so which shape the selection has. */
typedef enum vnpu_index_mode {
    VNPU_INDEX_SLICES = 0,   /* ONNX's Gather: the shape of `indices` replaces `axis` */
    VNPU_INDEX_ELEMENTS = 1, /* GatherElements, ScatterElements: the shape of `indices` */
    VNPU_INDEX_ND = 2,       /* GatherND, ScatterND: `axis` is the number of batch axes */
    VNPU_INDEX_MODE_MAX_ENUM = 0x7fffffff
} vnpu_index_mode;

typedef struct vnpu_gather_desc {
    uint32_t struct_size;
    vnpu_index_mode mode;
    const vnpu_tensor* out; /* in the type of `table` */
    const vnpu_tensor* table;
    const vnpu_tensor* indices;
    uint32_t axis;
    uint32_t reserved;
} vnpu_gather_desc;

VNPU_API vnpu_status vnpu_op_gather(vnpu_stream stream, const vnpu_gather_desc* desc,
                                    vnpu_op_call* call);

/* Changes `table` in place. Updates of one element apply in row-major order. */
typedef struct vnpu_scatter_desc {
    uint32_t struct_size;
    vnpu_index_mode mode;
    const vnpu_tensor* table;
    const vnpu_tensor* updates; /* in the type of `table`; broadcasts to the selection */
    const vnpu_tensor* indices;
    uint32_t axis;
    uint32_t combine; /* 0 replaces; or VNPU_FN_ADD, _MUL, _MIN or _MAX */
} vnpu_scatter_desc;

VNPU_API vnpu_status vnpu_op_scatter(vnpu_stream stream, const vnpu_scatter_desc* desc,
                                     vnpu_op_call* call);

VNPU_END_DECLS

#endif
