// SPDX-License-Identifier: MIT
// Gives each node a stage, in one walk. A stage rises on the way from the NPU to the framework, so
// the nodes that the NPU takes in one stage make a group.
#include <map>
#include <memory>
#include <vector>

#include <vnpu/graph/partition.h>
#include <vnpu/runtime/sized.hpp>

#include "graph/support/error.h"

using namespace vnpu;
using namespace vnpu::graph;

namespace {

class Partitioner {
public:
    explicit Partitioner(const vnpu_partition_desc& desc) : desc_(desc) {}

    void add(std::span<const uint32_t> sources) {
        const auto index = static_cast<uint32_t>(nodes_.size());
        uint32_t stage_if_taken = 0, stage_if_left = 0;
        bool is_constant = true;
        for (const uint32_t source : sources) {
            if (source >= index && source < VNPU_PARTITION_CONSTANT) {
                invalid("node {} has the source {}, which is no earlier node", index, source);
            }
            if (source < index) {
                const uint32_t stage = waits(source) ? 0 : stage_of(source);
                stage_if_taken = std::max(stage_if_taken, stage);
                stage_if_left = std::max(stage_if_left, stage + nodes_[source].is_taken);
            }
            is_constant &= source == VNPU_PARTITION_CONSTANT || (source < index && waits(source));
        }

        const bool is_taken = judge(sources, stage_if_taken);
        const uint32_t stage = is_taken ? stage_if_taken : stage_if_left;
        nodes_.push_back({index, is_taken && is_constant ? undecided : stage, is_taken});
        for (const uint32_t source : sources) {
            if (source < index && waits(source)) {
                Node& leader = nodes_[leader_of(source)];
                if (is_taken && is_constant) {
                    leader.leader = index;
                } else {
                    leader.stage = is_taken ? stage : stage - 1;
                }
            }
        }
    }

    // Returns how many there are.
    uint32_t list_groups(std::span<uint32_t> groups) {
        std::map<uint32_t, uint32_t> group_of_stage;
        for (uint32_t index = 0; index < nodes_.size(); ++index) {
            groups[index] = waits(index) ? 0 : stage_of(index);
            if (nodes_[index].is_taken) {
                group_of_stage[groups[index]];
            }
        }
        uint32_t count = 0;
        for (auto& [stage, group] : group_of_stage) {
            group = count++;
        }
        for (uint32_t index = 0; index < nodes_.size(); ++index) {
            groups[index] =
                nodes_[index].is_taken ? group_of_stage[groups[index]] : VNPU_PARTITION_NO_GROUP;
        }
        return count;
    }

private:
    static constexpr uint32_t undecided = UINT32_MAX;

    // Connected work on constants has one leader, whose stage its first other user decides.
    struct Node {
        uint32_t leader;
        uint32_t stage;
        bool is_taken;
    };

    uint32_t leader_of(uint32_t index) {
        while (nodes_[index].leader != index) {
            index = nodes_[index].leader = nodes_[nodes_[index].leader].leader;
        }
        return index;
    }
    uint32_t stage_of(uint32_t index) { return nodes_[leader_of(index)].stage; }
    bool waits(uint32_t index) { return stage_of(index) == undecided; }

    bool judge(std::span<const uint32_t> sources, uint32_t stage) {
        const auto is_inside = std::make_unique<bool[]>(sources.size());
        for (size_t operand = 0; operand < sources.size(); ++operand) {
            const uint32_t source = sources[operand];
            is_inside[operand] = source < nodes_.size() && nodes_[source].is_taken &&
                                 (waits(source) || stage_of(source) == stage);
        }
        const vnpu_status verdict = desc_.judge(desc_.user_data, nodes_.size(), is_inside.get());
        if (verdict != VNPU_ERROR_UNSUPPORTED) {
            check(verdict);
        }
        return verdict == VNPU_SUCCESS;
    }

    const vnpu_partition_desc& desc_;
    std::vector<Node> nodes_;
};

}  // namespace

vnpu_status vnpu_partition(const vnpu_partition_desc* desc, uint32_t* groups,
                           uint32_t* group_count) {
    return guard([&] {
        const vnpu_partition_desc given = read_sized(desc, "desc");
        required(given.judge, "judge");
        required(group_count, "group_count");
        const std::span results = required_array(groups, given.node_count, "groups");
        Partitioner partitioner(given);
        size_t first = 0;
        for (const uint32_t count :
             required_array(given.operand_counts, given.node_count, "operand_counts")) {
            partitioner.add(required_array(given.sources, first + count, "sources").subspan(first));
            first += count;
        }
        *group_count = partitioner.list_groups(results);
    });
}
