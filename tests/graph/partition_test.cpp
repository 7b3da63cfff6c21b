// SPDX-License-Identifier: MIT
#include <set>

#include "graph/fixture.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

using Lists = std::vector<std::vector<uint32_t>>;

constexpr uint32_t input = VNPU_PARTITION_INPUT, constant = VNPU_PARTITION_CONSTANT;

Lists without(const std::set<uint32_t>& refused, const Lists& sources) {
    return partition_nodes(sources, [&](uint32_t node, auto) { return !refused.contains(node); });
}

}  // namespace

TEST_CASE("nodes beside a refused one share a group, and those after it start one", "[partition]") {
    CHECK(without({}, {{input}, {0}, {input}, {1, 2}}) == Lists{{0, 1, 2, 3}});
    CHECK(without({1}, {{input}, {0}, {0}, {1, 2}}) == Lists{{0, 2}, {3}});
    CHECK(without({0}, {{input}, {0}, {input}, {1, 2}}) == Lists{{1, 2, 3}});
    CHECK(without({0}, {{input}}).empty());
}

TEST_CASE("work on constants joins its first user", "[partition]") {
    CHECK(without({3}, {{constant}, {0, constant}, {input}, {2}, {3, 1}}) == Lists{{2}, {0, 1, 4}});
}

TEST_CASE("a partition has no cycle, and each node is told what its group will hold",
          "[partition]") {
    for (uint32_t seed = 0; seed < 300; ++seed) {
        std::mt19937 generator(seed);
        Lists sources(30);
        for (uint32_t node = 0; node < sources.size(); ++node) {
            for (uint32_t count = 1 + generator() % 2; count > 0; --count) {
                const uint32_t choice = generator() % (node + 12);
                sources[node].push_back(choice < node ? choice : choice % 4 ? constant : input);
            }
        }
        std::vector<std::vector<bool>> told;
        const Lists groups = partition_nodes(sources, [&](uint32_t, std::span<const bool> inside) {
            told.emplace_back(inside.begin(), inside.end());
            return generator() % 4 != 0;
        });

        std::vector<int> group_of(sources.size(), -1);
        for (size_t group = 0; group < groups.size(); ++group) {
            for (const uint32_t node : groups[group]) {
                group_of[node] = static_cast<int>(group);
            }
        }
        // The latest group that a node's result depends on, or is made by.
        std::vector<int> latest = group_of;
        bool holds = true;
        for (uint32_t node = 0; node < sources.size(); ++node) {
            for (size_t operand = 0; operand < sources[node].size(); ++operand) {
                const uint32_t source = sources[node][operand];
                const bool is_inside = source < node && group_of[source] == group_of[node];
                const int before = source < node ? latest[source] : -1;
                latest[node] = std::max(latest[node], before);
                holds &= group_of[node] < 0 || (told[node][operand] == is_inside &&
                                                (is_inside || before < group_of[node]));
            }
        }
        INFO("seed " << seed);
        REQUIRE(holds);
    }
}

TEST_CASE("a later source and a judge's failure end a partition", "[partition]") {
    CHECK_THAT(failure_of([] {
                   without({}, {{1}, {input}});
               }),
               ContainsSubstring("node 0 has the source 1"));
    const auto fail = [](uint32_t, auto) -> bool { throw Error(VNPU_ERROR_IO, "lost"); };
    CHECK(failure_of([&] { partition_nodes({{input}}, fail); }) == "VNPU_ERROR_IO: lost");
}
