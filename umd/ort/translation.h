// SPDX-License-Identifier: MIT
// Makes a model of some of a graph's nodes. What they take from elsewhere becomes its inputs.
#pragma once

#include <span>

#include "graph.h"

namespace vnpu::ort {

Model translate(const Graph& graph, const std::vector<std::string>& outputs,
                const vnpu_model_options& options);

// The values that `nodes` make for other nodes, or for the graph's caller.
std::vector<std::string> results_of(std::span<const Node* const> nodes);

// Why the importer refuses `nodes`, or nothing if it takes them. This copies no weights.
std::optional<std::string> find_refusal(const Graph& graph, std::span<const Node* const> nodes);

}  // namespace vnpu::ort
