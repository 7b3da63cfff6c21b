// SPDX-License-Identifier: MIT
#include "graph/plan/schedule.h"

#include <unordered_set>

namespace vnpu::graph {
namespace {

using Sequence = Schedule::Sequence;

// Walks backwards, so the first use that it meets is the last. Only values that `owns` are freed.
template <typename Predicate>
void find_last_uses(Sequence& sequence, Predicate owns) {
    std::unordered_set<const Value*> needed_later(sequence.results.begin(), sequence.results.end());
    for (auto step = sequence.steps.rbegin(); step != sequence.steps.rend(); ++step) {
        const auto note = [&](const Value& value) {
            if (owns(value) && needed_later.insert(&value).second) {
                step->last_uses.push_back(value.id);
            }
        };
        for_each_use(*step->node, note);
        for (const Value* result : step->node->results) {
            note(*result);
        }
    }
}

class Splitter {
public:
    Splitter(const Graph& graph, Sequence& setup)
        : setup_(setup), is_weight_(graph.values.size()), is_scheduled_(graph.values.size()) {}

    Sequence split(const Block& block) {
        Sequence sequence{block.parameters, {}, block.results};
        std::unordered_set<const Value*> own(block.parameters.begin(), block.parameters.end());
        for (const Node* node : block.nodes) {
            if (node->result()->is_constant) {
                continue;
            }
            for (size_t index = 0; index < node->operands.size(); ++index) {
                Value* operand = node->operands[index];
                if (operand && !(operand->is_known() && node->arity().plans_with(index))) {
                    keep_if_constant(operand);
                }
            }
            Schedule::Step step{node};
            for (const Block& body : node->bodies) {
                step.bodies.push_back(split(body));
            }
            sequence.steps.push_back(std::move(step));
            own.insert(node->results.begin(), node->results.end());
        }
        for (Value* result : block.results) {
            keep_if_constant(result);
        }
        find_last_uses(sequence, [&](const Value& value) { return own.contains(&value); });
        return sequence;
    }

    void keep_if_constant(Value* value) {
        if (!value->is_constant || is_weight_[value->id]) {
            return;
        }
        is_weight_[value->id] = true;
        setup_.results.push_back(value);
        schedule_producers(value);
    }

private:
    // Depth first, so that one weight's intermediate values are gone before the next is read.
    void schedule_producers(const Value* root) {
        std::vector<const Value*> pending{root};
        while (!pending.empty()) {
            const Node* node = pending.back()->producer;
            if (!node || is_scheduled_[node->result()->id]) {
                pending.pop_back();
                continue;
            }
            const size_t before = pending.size();
            for (const Value* operand : node->operands) {
                if (operand && operand->producer &&
                    !is_scheduled_[operand->producer->result()->id]) {
                    pending.push_back(operand);
                }
            }
            if (pending.size() == before) {
                is_scheduled_[node->result()->id] = true;
                setup_.steps.push_back({node});
            }
        }
    }

    Sequence& setup_;
    std::vector<bool> is_weight_;
    std::vector<bool> is_scheduled_;  // by a node's first result
};

void mark_steering_values(const Block& block, std::vector<bool>& steers) {
    for (auto next = block.nodes.rbegin(); next != block.nodes.rend(); ++next) {
        const Node& node = **next;
        for (const Block& body : node.bodies) {
            for (size_t index = 0; node.as<op::Branch>() && index < body.results.size(); ++index) {
                if (steers[node.results[index]->id]) {
                    steers[body.results[index]->id] = true;
                }
            }
            mark_steering_values(body, steers);
        }
        const bool passes_on =
            node.traits().evaluation >= Evaluation::from_values && steers[node.result()->id];
        for (size_t index = 0; index < node.operands.size(); ++index) {
            const Value* operand = node.operands[index];
            if (operand && (node.arity().plans_with(index) ||
                            (passes_on && element_count(operand->shape) <= max_literal_elements))) {
                steers[operand->id] = true;
            }
        }
    }
}

}  // namespace

Schedule::Schedule(const Graph& graph) {
    Splitter splitter(graph, setup);
    main = splitter.split(graph.main);
    for (const Port& input : graph.inputs) {
        if (input.default_value) {
            splitter.keep_if_constant(input.default_value);
        }
    }
    find_last_uses(setup, [](const Value&) { return true; });

    std::vector<bool> steers(graph.values.size());
    mark_steering_values(graph.main, steers);
    for (const Value* input : graph.main.parameters) {
        input_steers_plan.push_back(steers[input->id]);
    }
}

}  // namespace vnpu::graph
