/* SPDX-License-Identifier: MIT */
/*
 * Builds a model from the graph compiler's own operations, which operations.hpp declares. Each node
 * is checked and gets its types and shapes as it is added, so an error comes from the call that
 * causes it, and leaves the builder usable. Arithmetic on small constants is done at once.
 */
#ifndef VNPU_GRAPH_GRAPH_BUILDER_H
#define VNPU_GRAPH_GRAPH_BUILDER_H

#include <vnpu/graph/attribute.h>
#include <vnpu/graph/model.h>

VNPU_BEGIN_DECLS

#define VNPU_GRAPH_MAX_NODES   1000000
#define VNPU_GRAPH_MAX_NESTING 64 /* of blocks */

typedef struct vnpu_graph_builder_handle* vnpu_graph_builder;

/* These belong to one builder, and need no release. 0 is neither: it omits an optional operand. */
typedef uint64_t vnpu_value;
typedef uint64_t vnpu_block;

typedef struct vnpu_graph_builder_desc {
    uint32_t struct_size;
    uint32_t reserved;
    const vnpu_model_options* options; /* optional */
    vnpu_device device;                /* optional: a node that it cannot run is refused */
} vnpu_graph_builder_desc;

/* `desc` may be null. */
VNPU_API vnpu_status vnpu_graph_builder_create(const vnpu_graph_builder_desc* desc,
                                               vnpu_graph_builder* builder);
VNPU_API vnpu_status vnpu_graph_builder_destroy(vnpu_graph_builder builder);

typedef struct vnpu_input_desc {
    uint32_t struct_size;
    uint32_t rank;
    const int64_t* shape; /* an extent may be VNPU_DYNAMIC_DIM */
    vnpu_data_type type;
    uint32_t reserved;
    const char* name;             /* this and the rest: not for the input of a block */
    const char* const* dim_names; /* optional: one for each axis */
    vnpu_value default_value;     /* optional: a constant */
} vnpu_input_desc;

/* Adds an input of the open block, or else of the model. */
VNPU_API vnpu_status vnpu_graph_builder_add_input(vnpu_graph_builder builder,
                                                  const vnpu_input_desc* desc, vnpu_value* value);

typedef enum vnpu_constant_source {
    VNPU_CONSTANT_COPIED = 0,
    /* The caller's memory, which must not change until the model and its derivatives are gone. */
    VNPU_CONSTANT_BORROWED = 1,
    /*
     * Memory of `context`, which holds the elements already. Executables on that context read it in
     * place, or pack it with no upload, so it must not change until they and the model are gone.
     */
    VNPU_CONSTANT_ON_DEVICE = 2,
    VNPU_CONSTANT_IN_FILE = 3, /* `file` from `offset` on; the tensor's `data` is not used */
    VNPU_CONSTANT_SOURCE_MAX_ENUM = 0x7fffffff
} vnpu_constant_source;

typedef struct vnpu_constant_desc {
    uint32_t struct_size;
    vnpu_constant_source source;
    const vnpu_tensor* tensor; /* dense */
    vnpu_context context;
    vnpu_model_file file;
    uint64_t offset;
} vnpu_constant_desc;

/* Every block can use it. */
VNPU_API vnpu_status vnpu_graph_builder_add_constant(vnpu_graph_builder builder,
                                                     const vnpu_constant_desc* desc,
                                                     vnpu_value* value);

/* Lists a file among the model's own, which saving never overwrites. A constant's file is. */
VNPU_API vnpu_status vnpu_graph_builder_add_file(vnpu_graph_builder builder, vnpu_model_file file);

/* Names the nodes that are added from now on, for messages, explanations and profiles. */
VNPU_API vnpu_status vnpu_graph_builder_set_label(vnpu_graph_builder builder, const char* label);

typedef struct vnpu_operation_desc {
    uint32_t struct_size;
    uint32_t attribute_count;
    const char* name;                 /* such as "top_k" */
    const vnpu_attribute* attributes; /* one that is left out has its default */
} vnpu_operation_desc;

/* The results are `first_result` and the numbers after it. `result_count` may be null. */
VNPU_API vnpu_status vnpu_graph_builder_add_node(vnpu_graph_builder builder,
                                                 const vnpu_operation_desc* operation,
                                                 const vnpu_value* operands, uint32_t operand_count,
                                                 const vnpu_block* bodies, uint32_t body_count,
                                                 vnpu_value* first_result, uint32_t* result_count);

/*
 * A block is the body of a branch or a loop. It gets the inputs and nodes that are added until it
 * ends, and they can use the values of the blocks around it. Once it has ended, it gets its
 * results, and one node of the block that it began in may take it.
 */
VNPU_API vnpu_status vnpu_graph_builder_begin_block(vnpu_graph_builder builder, vnpu_block* block);
VNPU_API vnpu_status vnpu_graph_builder_end_block(vnpu_graph_builder builder);
VNPU_API vnpu_status vnpu_graph_builder_set_block_results(vnpu_graph_builder builder,
                                                          vnpu_block block,
                                                          const vnpu_value* results,
                                                          uint32_t count);

/* `dim_names` is optional. */
VNPU_API vnpu_status vnpu_graph_builder_add_output(vnpu_graph_builder builder, const char* name,
                                                   vnpu_value value, const char* const* dim_names);

/*
 * Makes an input a state: each run leaves `next` in the input's own memory, for the following run.
 * A scatter into a state writes only its updates, if nothing reads the earlier value afterwards.
 */
VNPU_API vnpu_status vnpu_graph_builder_update_state(vnpu_graph_builder builder, vnpu_value input,
                                                     vnpu_value next);

/* Runs the passes and makes the model. The builder is then empty. */
VNPU_API vnpu_status vnpu_graph_builder_finish(vnpu_graph_builder builder, vnpu_model* model);

#define VNPU_VALUE_CONSTANT (1u << 0) /* it depends on no input */
#define VNPU_VALUE_STORED   (1u << 1) /* a constant that needs no computing */
#define VNPU_VALUE_KNOWN    (1u << 2) /* a small one, which the builder computes with */

typedef struct vnpu_value_facts {
    uint32_t struct_size;
    uint32_t flags;
    vnpu_data_type type;
    uint32_t rank;
    int64_t shape[VNPU_MAX_RANK];
} vnpu_value_facts;

VNPU_API vnpu_status vnpu_graph_builder_get_facts(vnpu_graph_builder builder, vnpu_value value,
                                                  vnpu_value_facts* facts);

/* Copies the elements of a stored value, which take exactly `size` bytes. */
VNPU_API vnpu_status vnpu_graph_builder_read_value(vnpu_graph_builder builder, vnpu_value value,
                                                   void* data, size_t size);

/*
 * Whether a builder for `device`, which may be null, would take this node. If not, the last error
 * says why. An operand of VNPU_TYPE_NONE is omitted, and an extent may be VNPU_DYNAMIC_DIM. `data`
 * may be null, and is read only for a small, dense operand that decides a shape.
 */
VNPU_API vnpu_status vnpu_operation_check(vnpu_device device, const vnpu_operation_desc* operation,
                                          const vnpu_tensor* operands, uint32_t operand_count);

/* An operation, as the manual lists it. The strings are static. */
typedef struct vnpu_operation_info {
    uint32_t struct_size;
    uint32_t reserved;
    const char* name;
    const char* operands;
    const char* attributes; /* with the defaults that are not zero */
    const char* summary;
} vnpu_operation_info;

VNPU_API vnpu_status vnpu_operation_get_count(uint32_t* count);
VNPU_API vnpu_status vnpu_operation_get(uint32_t index, vnpu_operation_info* info);

VNPU_END_DECLS

#endif
