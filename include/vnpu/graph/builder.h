/* SPDX-License-Identifier: MIT */
/*
 * Builds a model in memory from ONNX operators. Values are joined by name, and nodes may come in
 * any order. Arguments are copied; the graph is checked when the model is made.
 */
#ifndef VNPU_GRAPH_BUILDER_H
#define VNPU_GRAPH_BUILDER_H

#include <vnpu/graph/model.h>

VNPU_BEGIN_DECLS

typedef struct vnpu_model_builder_handle* vnpu_model_builder;

typedef enum vnpu_attribute_kind {
    VNPU_ATTRIBUTE_INT = 1,    /* `data` points to an int64_t */
    VNPU_ATTRIBUTE_FLOAT = 2,  /* a float */
    VNPU_ATTRIBUTE_STRING = 3, /* `count` characters */
    VNPU_ATTRIBUTE_INTS = 4,   /* `count` of int64_t */
    VNPU_ATTRIBUTE_FLOATS = 5, /* `count` floats */
    VNPU_ATTRIBUTE_TENSOR = 6, /* a dense vnpu_tensor in the caller's memory */
    /* A vnpu_model_builder, as it is now. Its nodes may name the values of enclosing graphs. */
    VNPU_ATTRIBUTE_GRAPH = 7,
    VNPU_ATTRIBUTE_STRINGS = 8, /* `count` pointers to null-terminated strings */
    VNPU_ATTRIBUTE_KIND_MAX_ENUM = 0x7fffffff
} vnpu_attribute_kind;

typedef struct vnpu_attribute {
    const char* name;
    const void* data;
    vnpu_attribute_kind kind;
    uint32_t count;
} vnpu_attribute;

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

VNPU_END_DECLS

#endif
