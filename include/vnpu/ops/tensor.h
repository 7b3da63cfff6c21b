/* SPDX-License-Identifier: MIT */
/* Tensors, and what else all operators share. */
#ifndef VNPU_OPS_TENSOR_H
#define VNPU_OPS_TENSOR_H

#include <vnpu/hw/tensor_functions.h>
#include <vnpu/ops/data_error.h>
#include <vnpu/ops/data_type.h>
#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

#define VNPU_MAX_RANK 8

/*
 * A view of one allocation. Strides count elements; zero repeats and a negative one reverses. So a
 * transpose, slice, expansion or concatenation is a view and vnpu_op_copy.
 */
typedef struct vnpu_tensor {
    void* data; /* the element whose indices are all zero; aligned to its size */
    vnpu_data_type type;
    uint32_t rank; /* 0 is one element */
    int64_t shape[VNPU_MAX_RANK];
    int64_t strides[VNPU_MAX_RANK];
} vnpu_tensor;

/* Describes a dense, row-major tensor. */
VNPU_API vnpu_status vnpu_tensor_init(vnpu_tensor* tensor, void* data, vnpu_data_type type,
                                      uint32_t rank, const int64_t* shape);

/* A vnpu_function from VNPU_FN_IDENTITY to VNPU_FN_SHRINK. All zero changes nothing. */
typedef struct vnpu_activation {
    uint32_t function;
    float alpha;
    float beta;
} vnpu_activation;

/* Checks the arguments and fills in the report, but queues nothing. Data pointers may be null. */
#define VNPU_OP_PLAN_ONLY (1u << 0)

/* Every operator's last argument, which may be null. */
typedef struct vnpu_op_call {
    uint32_t struct_size;
    uint32_t flags;
    /*
     * Device memory for intermediate values, aligned to 64 bytes. Most calls need none, and calls
     * on one stream can share it. If it is null, the operator borrows from the stream's pool.
     */
    void* workspace;
    uint64_t workspace_size;

    /* The report. It does not depend on data pointers. */
    uint64_t workspace_needed;
    const char* kernel; /* the one that does the main work, or "none"; a static string */
    uint32_t launch_count;
    uint32_t is_scalar; /* the main work is scalar tile code, not tensor instructions */

    /*
     * Memory that the device can write, aligned to 8 bytes. With it, an index out of range or an
     * integer division by zero is reported there. If it is null, they fault the context.
     */
    vnpu_data_error* data_error;
    uint64_t data_error_tag; /* any number, by which the caller knows this call */
} vnpu_op_call;

VNPU_END_DECLS

#endif
