// SPDX-License-Identifier: MIT
// Each node is judged once, by importing it into a graph that is never finished. There it sees what
// its group would: the importer's own facts of the values inside, and ONNX Runtime's of the rest.
#include "placement.h"

#include <algorithm>

#include "translation.h"

namespace vnpu::ort {
namespace {

bool has_dynamic_extent(const Value& value) {
    return !value.shape || std::ranges::count(*value.shape, VNPU_DYNAMIC_DIM) > 0;
}

// What the importer cannot see.
std::string find_obstacle(const Node& node) {
    if (!node.obstacle.empty()) {
        return node.obstacle;
    }
    if (squeezes_by_extent(node) && has_dynamic_extent(*node.inputs.at(0))) {
        return "its number of axes depends on the run";
    }
    for (const auto* values : {&node.inputs, &node.outputs}) {
        for (const Value* value : *values) {
            if (value && value->type == VNPU_TYPE_NONE) {
                return "the type of \"" + value->name + "\" is not supported";
            }
        }
    }
    return "";
}

std::vector<uint32_t> sources_of(const Node& node) {
    std::vector<uint32_t> sources;
    sources.reserve(node.inputs.size());
    for (const Value* value : node.inputs) {
        sources.push_back(!value || value->constant ? VNPU_PARTITION_CONSTANT
                          : value->producer         ? value->producer->position
                                                    : VNPU_PARTITION_INPUT);
    }
    return sources;
}

// Whether the group makes a value for another node, or for the graph's caller.
bool has_results(const Nodes& group) {
    const auto is_outside = [&](const Node* user) {
        return !std::ranges::binary_search(group, user->position, {}, &Node::position);
    };
    return std::ranges::any_of(group, [&](const Node* node) {
        return std::ranges::any_of(node->outputs, [&](const Value* value) {
            return value &&
                   (value->is_graph_output || std::ranges::any_of(value->consumers, is_outside));
        });
    });
}

}  // namespace

Placement place(const Graph& graph, const Device& device) {
    const Nodes& nodes = graph.nodes();
    std::vector<std::vector<uint32_t>> sources;
    sources.reserve(nodes.size());
    for (const Node* node : nodes) {
        sources.push_back(sources_of(*node));
    }

    Placement placement;
    Translation trial(graph, {}, device);
    const auto takes = [&](uint32_t position, std::span<const bool> is_inside) {
        std::string reason = find_obstacle(*nodes[position]);
        try {
            if (reason.empty()) {
                trial.add(*nodes[position], [&](size_t input) { return is_inside[input]; });
                return true;
            }
        } catch (const Error& error) {
            reason = error.what();
        }
        placement.refused.emplace_back(nodes[position], std::move(reason));
        return false;
    };
    for (const std::vector<uint32_t>& positions : partition_nodes(sources, takes)) {
        Nodes group;
        for (const uint32_t position : positions) {
            group.push_back(nodes[position]);
        }
        if (has_results(group)) {
            placement.groups.push_back(std::move(group));
        }
    }
    return placement;
}

}  // namespace vnpu::ort
