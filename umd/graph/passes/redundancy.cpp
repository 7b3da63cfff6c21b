// SPDX-License-Identifier: MIT
// Removes nodes that nothing needs, and nodes that repeat an earlier one.
#include <unordered_map>

#include "graph/passes/passes.h"

namespace vnpu::graph {
namespace {

bool has_effect(const Node* node) {
    return node->traits().has_effect ||
           std::any_of(node->bodies.begin(), node->bodies.end(), [](const Block& body) {
               return std::any_of(body.nodes.begin(), body.nodes.end(), has_effect);
           });
}

size_t sweep(Block& block, std::vector<bool>& live) {
    const auto mark = [&](const std::vector<Value*>& values) {
        for (const Value* value : values) {
            if (value) {
                live[value->id] = true;
            }
        }
    };
    mark(block.results);
    size_t removed = 0;
    for (auto next = block.nodes.rbegin(); next != block.nodes.rend(); ++next) {
        Node& node = **next;
        if (!has_effect(&node) &&
            std::none_of(node.results.begin(), node.results.end(),
                         [&](const Value* result) { return live[result->id]; })) {
            *next = nullptr;
            continue;
        }
        mark(node.operands);
        for (Block& body : node.bodies) {
            removed += sweep(body, live);
        }
    }
    return removed + std::erase(block.nodes, nullptr);
}

template <typename T>
void append_bytes(std::string& key, const T& value) {
    key.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

class Merger {
public:
    explicit Merger(const Graph& graph) : replacements_(graph.values.size()) {}

    size_t merge(Block& block) {
        size_t merged = 0;
        std::vector<const std::string*> own_keys;
        for (Node* node : block.nodes) {
            substitute(node->operands);
            for (Block& body : node->bodies) {
                merged += merge(body);
            }
            if (!node->bodies.empty() || node->traits().is_opaque) {
                continue;
            }
            const auto [entry, is_new] = nodes_.emplace(key_of(*node), node);
            if (is_new) {
                own_keys.push_back(&entry->first);
                continue;
            }
            for (size_t index = 0; index < node->results.size(); ++index) {
                replacements_[node->results[index]->id] = entry->second->results[index];
            }
            ++merged;
        }
        substitute(block.results);
        // Later nodes outside this block cannot see its values.
        for (const std::string* key : own_keys) {
            nodes_.erase(nodes_.find(*key));
        }
        return merged;
    }

private:
    static std::string key_of(const Node& node) {
        std::string key;
        append_bytes(key, reinterpret_cast<uintptr_t>(&node.operation->kind));
        append_bytes(key, node.operands.size());
        for (const Value* operand : node.operands) {
            append_bytes(key, operand ? operand->id : UINT32_MAX);
        }
        for (const op::Attribute& attribute : node.operation->list_attributes()) {
            append_bytes(key, attribute.bytes.size());
            key.append(attribute.bytes).append(attribute.name).push_back('\0');
        }
        return key;
    }

    void substitute(std::vector<Value*>& values) {
        for (Value*& value : values) {
            if (!value) {
                continue;
            }
            Value*& replacement = replacements_[value->id];
            if (!replacement && value->is_stored() && value->literal) {
                std::string key = describe(value->type, value->shape) + value->literal->bytes();
                replacement = literals_.emplace(std::move(key), value).first->second;
            }
            value = replacement ? replacement : value;
        }
    }

    std::vector<Value*> replacements_;
    std::unordered_map<std::string, const Node*> nodes_;
    std::unordered_map<std::string, Value*> literals_;
};

}  // namespace

size_t remove_dead_nodes(Graph& graph) {
    std::vector<bool> live(graph.values.size());
    return sweep(graph.main, live);
}

size_t merge_common_nodes(Graph& graph) {
    return Merger(graph).merge(graph.main);
}

}  // namespace vnpu::graph
