/* SPDX-License-Identifier: MIT */
/* Tensors, and what else all operators share. */
#ifndef VNPU_OPS_TENSOR_H
#define VNPU_OPS_TENSOR_H

#include <vnpu/hw/tensor_functions.h>
#include <vnpu/ops/data_error.h>
#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

#define VNPU_MAX_RANK 8

typedef enum vnpu_data_type {
    VNPU_TYPE_NONE = 0,
    VNPU_TYPE_F32 = 1,
    VNPU_TYPE_F16 = 2,
    VNPU_TYPE_BF16 = 3, /* generation 2 */
    VNPU_TYPE_F64 = 4,
    VNPU_TYPE_I8 = 5,
    VNPU_TYPE_U8 = 6,
    VNPU_TYPE_I16 = 7,
    VNPU_TYPE_U16 = 8,
    VNPU_TYPE_I32 = 9,
    VNPU_TYPE_U32 = 10,
    VNPU_TYPE_I64 = 11,
    VNPU_TYPE_U64 = 12,
    VNPU_TYPE_BOOL = 13,
    VNPU_DATA_TYPE_MAX_ENUM = 0x7fffffff
} vnpu_data_type;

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

/* Bytes in one element; 0 for an unknown type. */
VNPU_API size_t vnpu_data_type_size(vnpu_data_type type);

/* Such as "float32". Never null. */
VNPU_API const char* vnpu_data_type_name(vnpu_data_type type);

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
