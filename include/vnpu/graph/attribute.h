/* SPDX-License-Identifier: MIT */
/* A named setting of a node. */
#ifndef VNPU_GRAPH_ATTRIBUTE_H
#define VNPU_GRAPH_ATTRIBUTE_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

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

VNPU_END_DECLS

#endif
