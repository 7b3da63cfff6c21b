// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <span>
#include <vector>

#include <vnpu/graph/partition.h>
#include <vnpu/runtime/error.hpp>

namespace vnpu {

// Takes the sources of each node's operands, and returns the nodes of each group, in order.
inline std::vector<std::vector<uint32_t>> partition_nodes(
    const std::vector<std::vector<uint32_t>>& sources,
    const std::function<bool(uint32_t node, std::span<const bool> is_inside)>& takes) {
    std::vector<uint32_t> counts, all;
    for (const std::vector<uint32_t>& own : sources) {
        counts.push_back(static_cast<uint32_t>(own.size()));
        all.insert(all.end(), own.begin(), own.end());
    }
    auto judge = [&](uint32_t node, const bool* is_inside) {
        return guard([&] {
            return takes(node, {is_inside, counts[node]}) ? VNPU_SUCCESS : VNPU_ERROR_UNSUPPORTED;
        });
    };
    const vnpu_partition_desc desc{.struct_size = sizeof desc,
                                   .node_count = static_cast<uint32_t>(sources.size()),
                                   .operand_counts = counts.data(),
                                   .sources = all.data(),
                                   .judge =
                                       [](void* self, uint32_t node, const bool* is_inside) {
                                           return (*static_cast<decltype(judge)*>(self))(node,
                                                                                         is_inside);
                                       },
                                   .user_data = &judge};
    std::vector<uint32_t> group_of(sources.size());
    uint32_t count = 0;
    check(vnpu_partition(&desc, group_of.data(), &count));

    std::vector<std::vector<uint32_t>> groups(count);
    for (uint32_t node = 0; node < group_of.size(); ++node) {
        if (group_of[node] != VNPU_PARTITION_NO_GROUP) {
            groups[group_of[node]].push_back(node);
        }
    }
    return groups;
}

}  // namespace vnpu
