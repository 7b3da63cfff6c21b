// SPDX-License-Identifier: MIT
// The tables: totals for each kernel, graph node, kind of copy and API function.
#pragma once

#include <set>

#include "prof/profile.h"

namespace vnpu::prof {

struct Row {
    std::string name;
    std::set<std::string> kernels;  // that ran for a node
    uint64_t count = 0;
    uint64_t time_ns = 0;
    uint64_t operations = 0, bytes = 0, instructions = 0;
    uint64_t tile_busy_ns = 0;
    uint64_t tile_available_ns = 0;  // its kernels' time, on every tile of the device

    double tile_use() const;
};

// Each has the longest first.
struct Summary {
    std::vector<Row> kernels, nodes, copies, calls;
};

Summary summarize(const Profile& profile);

// The first `top` rows of each table.
std::string to_text(const Summary& summary, size_t top);

// The members of an object, without its braces.
std::string to_json_members(const Summary& summary);

}  // namespace vnpu::prof
