// SPDX-License-Identifier: MIT
// Text that came from a model or a process, made safe to show; and tables for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace vnpu::tools {

// With its quotes. It holds no `<`, so it can stand in an HTML script, and is valid UTF-8.
std::string json_string(std::string_view text);

// Without control characters, which a terminal would obey.
std::string printable(std::string_view text);

// The same, but it keeps tabs and line feeds.
std::string printable_lines(std::string_view text);

// Columns as wide as their widest cell. `alignment` has a `<` or a `>` for each.
class Table {
public:
    Table(std::string_view alignment, std::vector<std::string> headings);

    void add(std::vector<std::string> cells);

    std::string plain() const;
    std::string boxed() const;

private:
    std::string line(size_t row, std::string_view separator) const;

    std::string_view alignment_;
    std::vector<size_t> widths_;
    std::vector<std::vector<std::string>> rows_;
};

}  // namespace vnpu::tools
