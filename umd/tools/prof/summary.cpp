// SPDX-License-Identifier: MIT
#include "prof/summary.h"

#include <algorithm>
#include <map>
#include <span>

#include <fmt/format.h>

#include "common/text.h"

namespace vnpu::prof {
namespace {

using Rows = std::map<uint32_t, Row>;  // by the index of the name

constexpr size_t longest_name = 72;

double ratio(uint64_t part, uint64_t whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

void add(Row& row, const Profile& profile, const Event& event) {
    const vnpu_trace_record& record = event.record;
    ++row.count;
    row.time_ns += event.is_on_cpu() ? record.end_ns - record.start_ns : record.active_ns;
    row.operations += record.operations;
    row.bytes += record.bytes;
    row.instructions += record.instructions;
    row.tile_busy_ns += record.tile_busy_ns;
    if (record.kind == VNPU_TRACE_KERNEL) {
        row.tile_available_ns += record.active_ns * profile.devices[event.device].tiles;
    }
}

std::vector<Row> sorted(const Rows& rows, const Profile& profile) {
    std::vector<Row> result;
    result.reserve(rows.size());
    for (const auto& [name, row] : rows) {
        result.emplace_back(row).name = profile.strings[name];
    }
    std::ranges::stable_sort(result, std::greater{}, &Row::time_ns);
    return result;
}

// Cuts between characters.
std::string shortened(const std::string& name) {
    if (name.size() <= longest_name) {
        return name;
    }
    size_t end = longest_name - 3;
    while (end > 0 && (name[end] & 0xc0) == 0x80) {
        --end;
    }
    return name.substr(0, end) + "...";
}

enum class Columns : uint8_t { time, bytes, all };

std::string table_text(const char* title, const std::vector<Row>& rows, Columns columns,
                       size_t top) {
    if (rows.empty()) {
        return "";
    }
    const auto pick = [&](std::vector<std::string> cells, std::string name) {
        cells.resize(columns == Columns::time ? 4 : columns == Columns::bytes ? 6 : cells.size());
        cells.push_back(std::move(name));
        return cells;
    };
    std::vector<std::string> headings = pick(
        {"Time ms", "Share", "Count", "Mean us", "MB", "GB/s", "Gop", "Gop/s", "Tiles"}, title);
    const std::string alignment = std::string(headings.size() - 1, '>') + '<';
    tools::Table table(alignment, std::move(headings));

    uint64_t total_ns = 0;
    for (const Row& row : rows) {
        total_ns += row.time_ns;
    }
    for (const Row& row : std::span(rows).first(std::min(top, rows.size()))) {
        table.add(pick(
            {fmt::format("{:.3f}", ratio(row.time_ns, 1'000'000)),
             fmt::format("{:.1f}%", 100 * ratio(row.time_ns, total_ns)), fmt::to_string(row.count),
             fmt::format("{:.1f}", ratio(row.time_ns, 1000 * row.count)),
             fmt::format("{:.2f}", ratio(row.bytes, 1'000'000)),
             fmt::format("{:.1f}", ratio(row.bytes, row.time_ns)),
             fmt::format("{:.3f}", ratio(row.operations, 1'000'000'000)),
             fmt::format("{:.1f}", ratio(row.operations, row.time_ns)),
             fmt::format("{:.0f}%", 100 * row.tile_use())},
            shortened(row.name)));
    }
    return '\n' + table.plain() +
           (rows.size() > top ? fmt::format("and {} more\n", rows.size() - top) : "");
}

std::string rows_json(const std::vector<Row>& rows, Columns columns) {
    std::string text;
    for (const Row& row : rows) {
        text += fmt::format(R"({}  {{"name": {}, "count": {}, "time_ns": {})",
                            text.empty() ? "\n" : ",\n", tools::json_string(row.name), row.count,
                            row.time_ns);
        if (columns != Columns::time) {
            text += fmt::format(R"(, "bytes": {})", row.bytes);
        }
        if (columns == Columns::all) {
            std::vector<std::string> kernels;
            std::ranges::transform(row.kernels, std::back_inserter(kernels), tools::json_string);
            text += fmt::format(R"(, "operations": {}, "instructions": {}, "tile_use": {:.4f})",
                                row.operations, row.instructions, row.tile_use());
            if (!kernels.empty()) {
                text += fmt::format(R"(, "kernels": [{}])", fmt::join(kernels, ", "));
            }
        }
        text += '}';
    }
    return '[' + text + ']';
}

}  // namespace

double Row::tile_use() const {
    return ratio(tile_busy_ns, tile_available_ns);
}

Summary summarize(const Profile& profile) {
    Rows kernels, nodes, copies, calls;
    for (const Event& event : profile.events) {
        const vnpu_trace_kind kind = event.record.kind;
        if (kind == VNPU_TRACE_KERNEL || kind == VNPU_TRACE_COPY) {
            add((kind == VNPU_TRACE_KERNEL ? kernels : copies)[event.name], profile, event);
            if (event.label != 0) {
                add(nodes[event.label], profile, event);
                nodes[event.label].kernels.insert(profile.strings[event.name]);
            }
        } else if (kind == VNPU_TRACE_CALL) {
            // The calls that a library makes for its caller are part of that caller's call.
            uint32_t outer = event.parent;
            while (outer != none && profile.events[outer].record.kind != VNPU_TRACE_CALL) {
                outer = profile.events[outer].parent;
            }
            if (outer == none) {
                add(calls[event.name], profile, event);
            }
        }
    }
    return {sorted(kernels, profile), sorted(nodes, profile), sorted(copies, profile),
            sorted(calls, profile)};
}

std::string to_text(const Summary& summary, size_t top) {
    return table_text("Kernel", summary.kernels, Columns::all, top) +
           table_text("Graph node or range", summary.nodes, Columns::all, top) +
           table_text("Copy engine", summary.copies, Columns::bytes, top) +
           table_text("API call", summary.calls, Columns::time, top);
}

std::string to_json_members(const Summary& summary) {
    return fmt::format(
        "\"kernels\": {},\n\"nodes\": {},\n\"copies\": {},\n\"calls\": {}",
        rows_json(summary.kernels, Columns::all), rows_json(summary.nodes, Columns::all),
        rows_json(summary.copies, Columns::bytes), rows_json(summary.calls, Columns::time));
}

}  // namespace vnpu::prof
