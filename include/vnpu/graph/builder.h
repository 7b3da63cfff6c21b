/* SPDX-License-Identifier: MIT */
/*
 * ONNX operators in memory. A model builder makes a whole model of them: values are joined by name,
 * and nodes may come in any order. Arguments are copied; the graph is checked when the model is
 * made.
 */
#ifndef VNPU_GRAPH_BUILDER_H
#define VNPU_GRAPH_BUILDER_H

#include <vnpu/graph/graph_builder.h>

VNPU_BEGIN_DECLS

typedef struct vnpu_model_builder_handle* vnpu_model_builder;

typedef struct vnpu_node_desc {
    uint32_t struct_size;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t attribute_count;
    const char* op_type;       /* such as "Conv" */
    const char* domain;        /* null for ONNX's own */
    const char* name;          /* optional */
    const char* const* inputs; /* an empty name omits an optional input or output */
    const char* const* outputs;
    const vnpu_attribute* attributes;
} vnpu_node_desc;

/* Operators have the meaning that ONNX's `opset` gives them. */
VNPU_API vnpu_status vnpu_model_builder_create(uint32_t opset, vnpu_model_builder* builder);
VNPU_API vnpu_status vnpu_model_builder_destroy(vnpu_model_builder builder);

/* An extent may be VNPU_DYNAMIC_DIM. A constant of the same name becomes the input's default. */
VNPU_API vnpu_status vnpu_model_builder_add_input(vnpu_model_builder builder, const char* name,
                                                  vnpu_data_type type, uint32_t rank,
                                                  const int64_t* shape);

/* `tensor` is dense and in the caller's memory. */
VNPU_API vnpu_status vnpu_model_builder_add_constant(vnpu_model_builder builder, const char* name,
                                                     const vnpu_tensor* tensor);

VNPU_API vnpu_status vnpu_model_builder_add_node(vnpu_model_builder builder,
                                                 const vnpu_node_desc* node);
VNPU_API vnpu_status vnpu_model_builder_add_output(vnpu_model_builder builder, const char* name);

/* As vnpu_model_load. The builder is unchanged. */
VNPU_API vnpu_status vnpu_model_builder_build(vnpu_model_builder builder,
                                              const vnpu_model_options* options, vnpu_model* model);

/*
 * Translates one ONNX node into a graph builder's operations. `inputs` and `outputs` have a value,
 * or 0, for each of the node's names. After a failure the graph may hold nodes that nothing uses.
 */
VNPU_API vnpu_status vnpu_onnx_import_node(vnpu_graph_builder builder, uint32_t opset,
                                           const vnpu_node_desc* node, const vnpu_value* inputs,
                                           vnpu_value* outputs);

/* The type with that number in ONNX's TensorProto.DataType, or VNPU_TYPE_NONE. */
VNPU_API vnpu_data_type vnpu_onnx_get_data_type(int64_t number);

VNPU_END_DECLS

#endif
