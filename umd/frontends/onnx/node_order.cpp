// SPDX-License-Identifier: MIT
#include "node_order.h"

#include <unordered_map>
#include <unordered_set>

namespace vnpu::onnx {
namespace {

using Names = std::vector<std::string_view>;

// The node's inputs, and the names that its bodies take from outside.
Names names_read(const proto::NodeProto& node) {
    Names names(node.input().begin(), node.input().end());
    for (const proto::AttributeProto& attribute : node.attribute()) {
        if (!attribute.has_g()) {
            continue;
        }
        std::unordered_set<std::string_view> own;
        Names read;
        for (const proto::ValueInfoProto& input : attribute.g().input()) {
            own.insert(input.name());
        }
        for (const proto::TensorProto& initializer : attribute.g().initializer()) {
            own.insert(initializer.name());
        }
        for (const proto::NodeProto& inner : attribute.g().node()) {
            own.insert(inner.output().begin(), inner.output().end());
            const Names more = names_read(inner);
            read.insert(read.end(), more.begin(), more.end());
        }
        for (const proto::ValueInfoProto& output : attribute.g().output()) {
            read.emplace_back(output.name());
        }
        std::copy_if(read.begin(), read.end(), std::back_inserter(names),
                     [&](std::string_view name) { return !own.contains(name); });
    }
    return names;
}

}  // namespace

std::vector<const proto::NodeProto*> sort_nodes(const NodeList& nodes) {
    std::unordered_map<std::string_view, int> producers;
    for (int index = 0; index < nodes.size(); ++index) {
        for (const std::string& name : nodes[index].output()) {
            if (!name.empty() && !producers.emplace(name, index).second) {
                invalid("two nodes produce \"{}\"", name);
            }
        }
    }

    enum class State : uint8_t { waiting, open, done };
    std::vector<State> states(nodes.size());
    std::vector<const proto::NodeProto*> sorted;
    std::vector<std::pair<int, Names>> stack;
    const auto open = [&](int index) {
        if (states[index] == State::open) {
            invalid("the graph has a cycle through {}", describe_node(nodes[index]));
        }
        if (states[index] == State::waiting) {
            states[index] = State::open;
            stack.emplace_back(index, names_read(nodes[index]));
        }
    };
    for (int root = 0; root < nodes.size(); ++root) {
        open(root);
        while (!stack.empty()) {
            auto& [index, names] = stack.back();
            if (names.empty()) {
                states[index] = State::done;
                sorted.push_back(&nodes[index]);
                stack.pop_back();
                continue;
            }
            const auto producer = producers.find(names.back());
            names.pop_back();
            if (producer != producers.end()) {
                open(producer->second);
            }
        }
    }
    return sorted;
}

std::string describe_node(const proto::NodeProto& node) {
    const bool by_output = node.name().empty() && node.output_size() > 0;
    return fmt::format("{:.80} \"{:.200}\"", node.op_type(),
                       by_output ? node.output(0) : node.name());
}

}  // namespace vnpu::onnx
