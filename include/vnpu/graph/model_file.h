/* SPDX-License-Identifier: MIT */
/*
 * An open file that holds a model or its weights. A front end reads the graph through it, and
 * leaves the weights where they are: a model reads them when it is compiled or saved, from this
 * very file, and fails if it has been written to.
 */
#ifndef VNPU_GRAPH_MODEL_FILE_H
#define VNPU_GRAPH_MODEL_FILE_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

typedef struct vnpu_model_file_handle* vnpu_model_file;

/* Holds no descriptor, and opens the path for each read. For models of very many files. */
#define VNPU_MODEL_FILE_REOPEN (1u << 0)

/* Refuses all but a regular file. */
VNPU_API vnpu_status vnpu_model_file_open(const char* path, uint32_t flags, vnpu_model_file* file);

/* Builders and models that use it keep it open. */
VNPU_API vnpu_status vnpu_model_file_close(vnpu_model_file file);

VNPU_API vnpu_status vnpu_model_file_get_size(vnpu_model_file file, uint64_t* size);

/* VNPU_ERROR_INVALID_FORMAT if the file ends too early. */
VNPU_API vnpu_status vnpu_model_file_read(vnpu_model_file file, uint64_t offset, void* data,
                                          size_t size);

VNPU_END_DECLS

#endif
