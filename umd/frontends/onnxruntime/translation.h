// SPDX-License-Identifier: MIT
// Makes a model of some of a graph's nodes. What they take from elsewhere becomes its inputs.
#pragma once

#include <span>

#include "graph.h"

namespace vnpu::ort {

// Shapes that replace those which ONNX Runtime gives.
using Shapes = std::map<const Value*, std::vector<int64_t>>;

Model translate(const Graph& graph, const std::vector<std::string>& outputs,
                const vnpu_model_options& options, const Shapes& shapes = {});

// Whether it is a Squeeze without axes. The importer refuses its runs in which a dynamic extent
// is 1.
bool squeezes_by_extent(const Node& node);

// The values that `nodes` make for other nodes, or for the graph's caller.
std::vector<std::string> results_of(std::span<const Node* const> nodes);

// Why the importer refuses `nodes`, or nothing if it takes them. This copies no weights.
// If it takes them, `results` gains the shapes that it infers where ONNX Runtime has none.
std::optional<std::string> find_refusal(const Graph& graph, std::span<const Node* const> nodes,
                                        const Shapes& shapes = {}, Shapes* results = nullptr);

}  // namespace vnpu::ort
