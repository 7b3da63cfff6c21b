/* SPDX-License-Identifier: MIT */
/* Tensors in files. Each is dense and in the caller's memory. */
#ifndef VNPU_GRAPH_TENSOR_FILE_H
#define VNPU_GRAPH_TENSOR_FILE_H

#include <vnpu/graph/model_file.h>
#include <vnpu/ops/tensor.h>

VNPU_BEGIN_DECLS

/* Reads NumPy's .npy or an ONNX TensorProto, whatever the name. Release `data` with free(). */
VNPU_API vnpu_status vnpu_tensor_load(const char* path, vnpu_tensor* tensor);

/* The first bytes of a .npy file. */
#define VNPU_NPY_MAGIC "\x93NUMPY"

/* As vnpu_tensor_load, for a .npy file alone. */
VNPU_API vnpu_status vnpu_tensor_read_npy(vnpu_model_file file, vnpu_tensor* tensor);

/* Writes a .npy file, atomically. A type that NumPy lacks, such as BF16, is written as F32. */
VNPU_API vnpu_status vnpu_tensor_save(const char* path, const vnpu_tensor* tensor);

VNPU_END_DECLS

#endif
