// SPDX-License-Identifier: MIT
// Imports a node of an operator that the program has registered.
#pragma once

#include "frontends/onnx/call.h"
#include "graph/ir/custom.h"

namespace vnpu::onnx {

Values import_custom(Builder& builder, CustomCall call, Values inputs,
                     const AttributeList& attributes);

}  // namespace vnpu::onnx
