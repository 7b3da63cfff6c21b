// SPDX-License-Identifier: MIT
// Imports a node of an operator that the program has registered.
#pragma once

#include "graph/ir/custom.h"
#include "frontends/onnx/call.h"

namespace vnpu::onnx {

Values import_custom(Builder& builder, CustomCall call, Values inputs,
                     const AttributeList& attributes);

}  // namespace vnpu::onnx
