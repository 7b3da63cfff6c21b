/* SPDX-License-Identifier: MIT */
/*
 * ONNX operators that the program provides, with kernels of its own. A registration holds for the
 * whole process, and wins over a built-in operator or a model's function of the same name.
 *
 * An operator is a pure function: it is dropped if nothing uses its outputs, and run once, as the
 * model is compiled, if its inputs are constants. Its callbacks may run on any thread that loads,
 * compiles or runs a model. They report failure by returning vnpu_set_last_error(...).
 */
#ifndef VNPU_GRAPH_CUSTOM_OPERATOR_H
#define VNPU_GRAPH_CUSTOM_OPERATOR_H

#include <vnpu/graph/builder.h>

VNPU_BEGIN_DECLS

typedef struct vnpu_custom_operator_handle* vnpu_custom_operator;

/* One node, valid during a callback. Later versions may add fields. */
typedef struct vnpu_custom_call {
    uint32_t struct_size;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t attribute_count;
    const vnpu_tensor* inputs; /* an omitted one has VNPU_TYPE_NONE */
    vnpu_tensor* outputs;
    const vnpu_attribute* attributes; /* numbers, lists of numbers and strings */
    int64_t opset;                    /* the model's version of the operator's domain */
} vnpu_custom_call;

typedef struct vnpu_custom_operator_desc {
    uint32_t struct_size;
    uint32_t reserved;
    const char* domain; /* such as "com.example"; null for ONNX's own */
    const char* name;
    void* user_data;

    /*
     * Checks the node, and sets each output's type, rank and shape, which start as those of the
     * first input. It is called as the model is loaded, when extents may be VNPU_DYNAMIC_DIM, and
     * for each plan, with the actual ones. Tensors have no data yet. May be null.
     */
    vnpu_status (*infer)(void* user_data, const vnpu_custom_call* call);

    /*
     * Queues the work, without waiting: the stream is usually recording a plan, which is replayed
     * with no further call. Tensors are dense, row-major and on the device, and outputs start with
     * unspecified contents. It is not called if every output is empty.
     */
    vnpu_status (*launch)(void* user_data, const vnpu_custom_call* call, vnpu_stream stream);

    /* Called once the operator is unregistered and no model uses it. May be null. */
    void (*release)(void* user_data);
} vnpu_custom_operator_desc;

/* VNPU_ERROR_INVALID_STATE if the name is taken. After a failure, `release` is not called. */
VNPU_API vnpu_status vnpu_custom_operator_register(const vnpu_custom_operator_desc* desc,
                                                   vnpu_custom_operator* custom_operator);

VNPU_API vnpu_status vnpu_custom_operator_is_registered(const char* domain, const char* name,
                                                        bool* registered);

/* Models that are already loaded go on using it. */
VNPU_API vnpu_status vnpu_custom_operator_unregister(vnpu_custom_operator custom_operator);

VNPU_END_DECLS

#endif
