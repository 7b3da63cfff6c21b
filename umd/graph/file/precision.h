// SPDX-License-Identifier: MIT
#pragma once

#include "graph/ir/graph.h"

namespace vnpu::graph {

// By Value::id, the type that a stored value can be saved in without changing any result: F16 or
// BF16 for F32 weights that are only ever packed as that.
std::vector<DataType> choose_stored_types(const Graph& graph);

}  // namespace vnpu::graph
