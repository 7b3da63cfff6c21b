// SPDX-License-Identifier: MIT
// ONNX's numbers for the types of elements.
#pragma once

#include "graph.h"

namespace vnpu::onnx {

// VNPU_TYPE_NONE if the device lacks the type.
DataType find_onnx_type(int64_t number);

// These throw instead.
DataType from_onnx_type(int64_t number);
int to_onnx_type(DataType type);

}  // namespace vnpu::onnx
