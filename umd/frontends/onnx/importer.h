// SPDX-License-Identifier: MIT
// Translates an ONNX model into the IR.
#pragma once

#include "graph/ir/graph.h"
#include "frontends/onnx/reader.h"

namespace vnpu::onnx {

// If an output needs anything that is not supported, the error lists all such nodes.
graph::Graph import_model(Source& source);

}  // namespace vnpu::onnx
