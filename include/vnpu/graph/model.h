/* SPDX-License-Identifier: MIT */
/*
 * A model is an optimised graph and its weights. It never changes and needs no device. Weights stay
 * in their files, which the model holds open, until it is compiled or saved. Past 16 files of
 * external data, the rest are opened again by their paths.
 */
#ifndef VNPU_GRAPH_MODEL_H
#define VNPU_GRAPH_MODEL_H

#include <vnpu/graph/model_file.h>
#include <vnpu/ops/tensor.h>

VNPU_BEGIN_DECLS

typedef struct vnpu_model_handle* vnpu_model;

#define VNPU_DYNAMIC_DIM (-1) /* an extent that is known only when the model runs */

#define VNPU_MODEL_NO_PASSES (1u << 0) /* keep the graph as imported, to check the passes */

typedef struct vnpu_model_options {
    uint32_t struct_size;
    uint32_t flags;
    /* VNPU_TYPE_F16 or VNPU_TYPE_BF16 for the weights of matmuls and convolutions; 0 keeps them. */
    vnpu_data_type precision;
    uint32_t reserved;
} vnpu_model_options;

/* An input or output. The strings live as long as the model. */
typedef struct vnpu_value_info {
    uint32_t struct_size;
    vnpu_data_type type;
    const char* name;
    uint32_t rank;
    uint32_t has_default; /* an input that need not be given */
    int64_t shape[VNPU_MAX_RANK];
    const char* dim_names[VNPU_MAX_RANK]; /* such as "batch"; empty, never null, if unnamed */
    uint32_t is_state;                    /* an input that each run updates */
    uint32_t reserved;
} vnpu_value_info;

/*
 * Loads an ONNX or .vnpu file, whatever its name. `options` may be null. VNPU_ERROR_UNSUPPORTED
 * comes with a message that lists the nodes at fault; a damaged file is VNPU_ERROR_INVALID_FORMAT.
 */
VNPU_API vnpu_status vnpu_model_load(const char* path, const vnpu_model_options* options,
                                     vnpu_model* model);

/* The first bytes of a .vnpu file. */
#define VNPU_MODEL_MAGIC "\x89VNPUMDL"

/* As vnpu_model_load, for a .vnpu file alone. */
VNPU_API vnpu_status vnpu_model_read(vnpu_model_file file, const vnpu_model_options* options,
                                     vnpu_model* model);

/* Executables that were compiled from it go on working. */
VNPU_API vnpu_status vnpu_model_destroy(vnpu_model model);

/*
 * Makes a model whose matmuls and convolutions work in 8 bits, scaled to the values that the
 * samples produce on `context`. For each sample in turn, `samples` holds a dense tensor in the
 * caller's memory for each input; one of VNPU_TYPE_NONE leaves that input as it was.
 */
VNPU_API vnpu_status vnpu_model_quantize(vnpu_model model, vnpu_context context,
                                         const vnpu_tensor* samples, uint32_t sample_count,
                                         vnpu_model* quantized);

/*
 * Writes a .vnpu file, atomically, with the weights in the model's precision. Refuses a read-only
 * file, and the model's own files.
 */
VNPU_API vnpu_status vnpu_model_save(vnpu_model model, const char* path);

/* The files that it was loaded from, external data included. A path lasts as long as the model. */
VNPU_API vnpu_status vnpu_model_get_file_count(vnpu_model model, uint32_t* count);
VNPU_API vnpu_status vnpu_model_get_file(vnpu_model model, uint32_t index, const char** path);

VNPU_API vnpu_status vnpu_model_get_input_count(vnpu_model model, uint32_t* count);
VNPU_API vnpu_status vnpu_model_get_input(vnpu_model model, uint32_t index, vnpu_value_info* info);
VNPU_API vnpu_status vnpu_model_find_input(vnpu_model model, const char* name, uint32_t* index);

VNPU_API vnpu_status vnpu_model_get_output_count(vnpu_model model, uint32_t* count);
VNPU_API vnpu_status vnpu_model_get_output(vnpu_model model, uint32_t index, vnpu_value_info* info);
VNPU_API vnpu_status vnpu_model_find_output(vnpu_model model, const char* name, uint32_t* index);

/* The passes' work and the nodes, for people to read. Valid until this thread's next such call. */
VNPU_API vnpu_status vnpu_model_explain(vnpu_model model, const char** text);

/* An ONNX operator that can be imported. The strings are static. */
typedef struct vnpu_onnx_operator {
    uint32_t struct_size;
    uint32_t reserved;
    const char* domain; /* empty for ONNX's own */
    const char* name;
    const char* remark; /* its limits; often empty */
} vnpu_onnx_operator;

VNPU_API vnpu_status vnpu_onnx_get_operator_count(uint32_t* count);
VNPU_API vnpu_status vnpu_onnx_get_operator(uint32_t index, vnpu_onnx_operator* info);

VNPU_END_DECLS

#endif
