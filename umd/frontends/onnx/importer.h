// SPDX-License-Identifier: MIT
#pragma once

#include "reader.h"

namespace vnpu::onnx {

// If the model is not supported, the error lists every node at fault.
void import_model(Builder& builder, Source& source);

// There is a value, or null, for each of the node's inputs and outputs.
Values import_node(Builder& builder, uint32_t opset, const proto::NodeProto& node,
                   const Values& inputs);

// A model with no graph.
proto::ModelProto empty_model(uint32_t opset);

}  // namespace vnpu::onnx
