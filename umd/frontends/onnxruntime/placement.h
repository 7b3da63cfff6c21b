// SPDX-License-Identifier: MIT
// Decides which nodes run on the NPU, and in which groups.
#pragma once

#include "graph.h"

namespace vnpu::ort {

struct Placement {
    // Each is in topological order, and no path leaves one and returns to it.
    std::vector<Nodes> groups;
    std::vector<std::pair<const Node*, std::string>> refused;  // with the reason
};

Placement place(const Graph& graph, const Device& device);

}  // namespace vnpu::ort
