// SPDX-License-Identifier: MIT
// Nodes of the operators that the program has registered.
#pragma once

#include "call.h"

namespace vnpu::onnx {

bool is_custom(const std::string& domain, const std::string& name);

Values import_custom(Builder& builder, op::Custom node, const Values& inputs,
                     const AttributeList& attributes);

}  // namespace vnpu::onnx
