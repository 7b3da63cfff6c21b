// SPDX-License-Identifier: MIT
// Translates an ONNX model into the IR.
#pragma once

#include "frontends/onnx/reader.h"
#include "graph/ir/graph.h"

namespace vnpu::onnx {

// If an output needs anything that is not supported, the error lists all such nodes.
graph::Graph import_model(Source& source);

}  // namespace vnpu::onnx
