// SPDX-License-Identifier: MIT
// A graph of ONNX Runtime's, read once into plain structures.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include <vnpu/graph.hpp>

struct OrtGraph;
struct OrtNode;

namespace vnpu::ort {

struct Node;

struct Value {
    std::string name;
    vnpu_data_type type = VNPU_TYPE_NONE;       // none for all that the device cannot hold
    std::optional<std::vector<int64_t>> shape;  // none if even the number of axes is unknown
    std::optional<vnpu_tensor> constant;
    const Node* producer = nullptr;
    std::vector<const Node*> consumers;
    bool is_graph_output = false;
};

struct Node {
    const OrtNode* original = nullptr;
    size_t position = 0;  // in topological order
    OnnxNode onnx;
    // Null where omitted. The inputs are followed by the values that the node's bodies capture.
    std::vector<const Value*> inputs, outputs;
    std::string obstacle;  // why the node cannot be described to the importer, if so
};

using Nodes = std::vector<const Node*>;

class Graph {
public:
    explicit Graph(const OrtGraph* original);
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;

    // Lets it be translated after the original is gone.
    void copy_constants();

    uint32_t opset() const { return opset_; }
    const Nodes& nodes() const { return order_; }
    const Value& value(const std::string& name) const { return values_.at(name); }

private:
    class Reader;

    uint32_t opset_ = 0;
    std::deque<Node> nodes_;
    Nodes order_;
    std::map<std::string, Value> values_;
    std::vector<std::shared_ptr<const void>> tensors_;
};

}  // namespace vnpu::ort
