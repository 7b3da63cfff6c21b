// SPDX-License-Identifier: MIT
// Translates nodes into a graph builder. What they take from elsewhere becomes its inputs.
#pragma once

#include <functional>
#include <unordered_map>

#include "graph.h"

namespace vnpu::ort {

// Shapes that replace those which ONNX Runtime gives.
using Shapes = std::map<const Value*, std::vector<int64_t>>;

// It borrows the graph's constants.
class Translation {
public:
    Translation(const Graph& graph, const vnpu_model_options& options, vnpu_device device,
                Shapes shapes = {})
        : opset_(graph.opset()), builder_(options, device), shapes_(std::move(shapes)) {}

    // `is_inside` tells of each input whether an earlier node of this translation makes it.
    void add(const Node& node, const std::function<bool(size_t input)>& is_inside);

    Model finish(const Graph& graph, const std::vector<std::string>& outputs);

private:
    GraphBuilder::Value* from_outside(const Value& value);

    uint32_t opset_;
    GraphBuilder builder_;
    Shapes shapes_;
    std::unordered_map<const Value*, GraphBuilder::Value*> results_, arguments_;
};

// The model of a whole graph, which must outlive it.
Model translate(const Graph& graph, const std::vector<std::string>& outputs,
                const vnpu_model_options& options, Shapes shapes = {});

// Whether it is a Squeeze without axes. The importer refuses its runs in which a dynamic extent
// is 1.
bool squeezes_by_extent(const Node& node);

}  // namespace vnpu::ort
