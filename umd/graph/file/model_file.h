// SPDX-License-Identifier: MIT
// The .vnpu format: an optimised graph and its weights, for any generation of the device.
#pragma once

#include "graph/ir/graph.h"

namespace vnpu::graph {

// Checks every node as an importer's would be. Weights are checked when they are read.
Graph read_model_file(const std::shared_ptr<const InputFile>& file);

// `before_commit` may throw, to leave no file.
void write_model_file(const Graph& graph, const std::string& path,
                      const std::function<void()>& before_commit);

}  // namespace vnpu::graph
