// SPDX-License-Identifier: MIT
#pragma once

#include "reader.h"

namespace vnpu::onnx {

using NodeList = google::protobuf::RepeatedPtrField<proto::NodeProto>;

// The nodes with each one after those that it reads from, and otherwise as listed. ONNX asks for
// that order, but tools that edit models do not keep it. Throws if there is a cycle.
std::vector<const proto::NodeProto*> sort_nodes(const NodeList& nodes);

// Such as: Conv "stem"
std::string describe_node(const proto::NodeProto& node);

}  // namespace vnpu::onnx
