// SPDX-License-Identifier: MIT
// The importer alone knows the limits of each operator, and some depend on what it has inferred
// from earlier nodes. So it is asked about whole groups, and a refusal is traced to its node.
#include "placement.h"

#include <algorithm>
#include <set>

#include "translation.h"

namespace vnpu::ort {
namespace {

bool is_known_operator(const Node& node) {
    static const auto known = [] {
        std::set<std::pair<std::string_view, std::string_view>> all;
        for (uint32_t index = detail::get<uint32_t>(vnpu_onnx_get_operator_count); index-- > 0;) {
            const auto info = detail::get<vnpu_onnx_operator>(vnpu_onnx_get_operator, index);
            all.emplace(info.domain, info.name);
        }
        return all;
    }();
    return known.contains({node.domain, node.op_type});
}

bool has_dynamic_extent(const Value& value) {
    return !value.shape || std::ranges::count(*value.shape, VNPU_DYNAMIC_DIM) > 0;
}

// What can be seen in the node alone, and what the importer cannot know: the device's generation.
std::string find_obstacle(const Node& node, const Device& device) {
    if (!node.obstacle.empty()) {
        return node.obstacle;
    }
    if (!is_known_operator(node)) {
        return "the operator is not supported";
    }
    if (squeezes_by_extent(node) && has_dynamic_extent(*node.inputs.at(0))) {
        return "its number of axes depends on the run";
    }
    if (node.op_type == "MatMulNBits" && !device.has_extension(VNPU_EXTENSION_INT4_BLOCKS)) {
        return "4-bit weights need a device of generation 2";
    }
    for (const auto* values : {&node.inputs, &node.outputs}) {
        for (const Value* value : *values) {
            if (value && value->type == VNPU_TYPE_NONE) {
                return "the type of \"" + value->name + "\" is not supported";
            }
            if (value && value->type == VNPU_TYPE_BF16 &&
                !device.has_extension(VNPU_EXTENSION_BF16)) {
                return "bfloat16 needs a device of generation 2";
            }
        }
    }
    return "";
}

// A node's stage is the most times that a path to it goes from the NPU to ONNX Runtime. The
// accepted nodes of a stage make a group, which gives the fewest groups that there can be.
std::vector<Nodes> make_groups(const Nodes& nodes, const std::vector<bool>& accepted) {
    std::vector<size_t> stages(nodes.size());
    std::vector<bool> is_constant(nodes.size(), true);
    const auto crossing = [&](const Node* from, const Node* to) -> size_t {
        return accepted[from->position] && !accepted[to->position];
    };
    for (const Node* node : nodes) {
        for (const Value* value : node->inputs) {
            if (!value || value->constant) {
                continue;
            }
            const Node* source = value->producer;
            if (!source || !is_constant[source->position]) {
                is_constant[node->position] = false;
            }
            if (source) {
                stages[node->position] = std::max(
                    stages[node->position], stages[source->position] + crossing(source, node));
            }
        }
    }

    // Work on constants, such as dequantising a weight, joins its first user. There it is done
    // once; in an earlier group its result would travel through the CPU in every run.
    for (size_t position = nodes.size(); position-- > 0;) {
        size_t latest = SIZE_MAX;
        for (const Value* value : nodes[position]->outputs) {
            for (const Node* user : value ? value->consumers : Nodes{}) {
                latest = std::min(latest, stages[user->position] - crossing(nodes[position], user));
            }
        }
        if (is_constant[position] && latest != SIZE_MAX) {
            stages[position] = latest;
        }
    }

    std::map<size_t, Nodes> by_stage;
    for (const Node* node : nodes) {
        if (accepted[node->position]) {
            by_stage[stages[node->position]].push_back(node);
        }
    }
    std::vector<Nodes> groups;
    for (auto& [stage, group] : by_stage) {
        if (!results_of(group).empty()) {
            groups.push_back(std::move(group));
        }
    }
    return groups;
}

// The last node of the shortest start of `group` that is refused. Trials begin short and double, so
// their cost depends on how early that node is, not on the group's size.
std::pair<const Node*, std::string> find_culprit(const Graph& graph, const Nodes& group,
                                                 std::string reason) {
    size_t taken = 0, refused = group.size();
    while (refused - taken > 1) {
        const size_t count = std::min(2 * taken + 1, (taken + refused) / 2);
        if (auto refusal = find_refusal(graph, std::span(group).first(count))) {
            refused = count;
            reason = std::move(*refusal);
        } else {
            taken = count;
        }
    }
    return {group[refused - 1], std::move(reason)};
}

// Judges each node in one pass, by itself or with its nearest ancestors in its group, so that many
// refusals do not each cost a trial of a whole group. A node that it cannot judge stays accepted.
class Screening {
public:
    Screening(const Graph& graph, const std::vector<bool>& accepted)
        : graph_(graph), accepted_(accepted), stages_(accepted.size()) {}

    // Call it for every node, in order, and record each refusal before the next call.
    std::optional<std::string> judge(const Node& node) {
        size_t& stage = stages_[node.position];
        size_t stage_if_refused = 0;
        for (const Node* source : sources_of(node)) {
            stage = std::max(stage, stages_[source->position]);
            stage_if_refused = std::max<size_t>(
                stage_if_refused, stages_[source->position] + accepted_[source->position]);
        }
        std::optional<std::string> refusal;
        if (accepted_[node.position]) {
            refusal = try_with_ancestors(node);
        }
        if (refusal || !accepted_[node.position]) {
            stage = stage_if_refused;
        }
        return refusal;
    }

private:
    static constexpr size_t max_ancestors = 32;

    static Nodes sources_of(const Node& node) {
        Nodes sources;
        for (const Value* value : node.inputs) {
            if (value && value->producer) {
                sources.push_back(value->producer);
            }
        }
        return sources;
    }

    // Work on constants is in stage 0 here, and joins its user's group later.
    bool may_share_group(const Node& source, const Node& node) const {
        const size_t stage = stages_[source.position];
        return accepted_[source.position] && (stage == stages_[node.position] || stage == 0);
    }

    // What the importer has inferred of the values that `nodes` take from the rest of their group.
    Shapes inferred_for(const Nodes& nodes) const {
        Shapes shapes;
        for (const Node* node : nodes) {
            for (const Value* value : node->inputs) {
                const auto found = inferred_.find(value);
                if (found != inferred_.end() && may_share_group(*value->producer, *node)) {
                    shapes.insert(*found);
                }
            }
        }
        return shapes;
    }

    std::optional<std::string> try_with_ancestors(const Node& node) {
        Nodes trial{&node};
        std::optional<std::string> refusal =
            find_refusal(graph_, trial, inferred_for(trial), &inferred_);
        if (!refusal) {
            return std::nullopt;
        }
        for (size_t next = 0; next < trial.size(); ++next) {
            for (const Node* source : sources_of(*trial[next])) {
                if (trial.size() <= max_ancestors && may_share_group(*source, node) &&
                    std::ranges::count(trial, source) == 0) {
                    trial.push_back(source);
                }
            }
        }
        if (trial.size() == 1) {
            return refusal;
        }
        std::ranges::sort(trial, {}, &Node::position);
        const Shapes shapes = inferred_for(trial);
        refusal = find_refusal(graph_, trial, shapes, &inferred_);
        const bool ancestors_are_to_blame =
            refusal && find_refusal(graph_, std::span(trial).first(trial.size() - 1), shapes);
        return ancestors_are_to_blame ? std::nullopt : refusal;
    }

    const Graph& graph_;
    const std::vector<bool>& accepted_;
    std::vector<size_t> stages_;
    Shapes inferred_;
};

// Whole groups give the importer the most to go on, so a model with few refusals is judged so.
constexpr int rounds_before_screening = 4;

}  // namespace

Placement place(const Graph& graph, const Device& device) {
    Placement placement;
    std::vector<bool> accepted(graph.nodes().size(), true);
    const auto refuse = [&](std::pair<const Node*, std::string> verdict) {
        accepted[verdict.first->position] = false;
        placement.refused.push_back(std::move(verdict));
    };
    for (const Node* node : graph.nodes()) {
        if (std::string obstacle = find_obstacle(*node, device); !obstacle.empty()) {
            refuse({node, std::move(obstacle)});
        }
    }

    std::set<Nodes> approved;
    int round = 0;
    for (bool settled = false; !settled; ++round) {
        if (round == rounds_before_screening) {
            Screening screening(graph, accepted);
            for (const Node* node : graph.nodes()) {
                if (std::optional<std::string> refusal = screening.judge(*node)) {
                    refuse({node, std::move(*refusal)});
                }
            }
        }
        settled = true;
        placement.groups = make_groups(graph.nodes(), accepted);
        for (const Nodes& group : placement.groups) {
            if (approved.contains(group)) {
                continue;
            }
            if (auto refusal = find_refusal(graph, group)) {
                refuse(find_culprit(graph, group, std::move(*refusal)));
                settled = false;
            } else {
                approved.insert(group);
            }
        }
    }
    return placement;
}

}  // namespace vnpu::ort
