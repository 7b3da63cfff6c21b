// SPDX-License-Identifier: MIT
#include "common/text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace vnpu::tools {
namespace {

std::string quote(std::string_view text) {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

size_t count_characters(std::string_view text) {
    return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string json_string(std::string_view text) {
    std::string result;
    for (const char byte : quote(text)) {
        result += byte == '<' ? std::string_view("\\u003c") : std::string_view(&byte, 1);
    }
    return result;
}

// JSON's escapes serve for the C0 controls, but it lets DEL and the C1 controls through.
std::string printable(std::string_view text) {
    const std::string quoted = quote(text);
    std::string result;
    for (size_t at = 1; at + 1 < quoted.size(); ++at) {
        const auto byte = static_cast<uint8_t>(quoted[at]);
        const auto next = static_cast<uint8_t>(quoted[at + 1]);
        if (byte == '\\' && (next == '"' || next == '\\')) {
            result += quoted[++at];
        } else if (byte == 0xc2 && next < 0xa0) {
            result += '?';
            ++at;
        } else {
            result += byte == 0x7f ? '?' : quoted[at];
        }
    }
    return result;
}

std::string printable_lines(std::string_view text) {
    std::string result;
    for (size_t end = 0; (end = text.find_first_of("\t\n")) != std::string_view::npos;) {
        result += printable(text.substr(0, end)) + text[end];
        text.remove_prefix(end + 1);
    }
    return result + printable(text);
}

Table::Table(std::string_view alignment, std::vector<std::string> headings)
    : alignment_(alignment), widths_(alignment.size()) {
    add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
    cells.resize(widths_.size());
    for (size_t column = 0; column < cells.size(); ++column) {
        cells[column] = printable(cells[column]);
        widths_[column] = std::max(widths_[column], count_characters(cells[column]));
    }
    rows_.push_back(std::move(cells));
}

std::string Table::line(size_t row, std::string_view separator) const {
    std::string text;
    for (size_t column = 0; column < widths_.size(); ++column) {
        const std::string& cell = rows_[row][column];
        const std::string padding(widths_[column] - count_characters(cell), ' ');
        text += column == 0 ? "" : separator;
        text += alignment_[column] == '<' ? cell + padding : padding + cell;
    }
    return text;
}

std::string Table::plain() const {
    std::string text;
    for (size_t row = 0; row < rows_.size(); ++row) {
        text += line(row, "  ");
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

std::string Table::boxed() const {
    std::string rule = "+";
    for (const size_t width : widths_) {
        rule += std::string(width + 2, '-') + '+';
    }
    rule += '\n';
    std::string text = rule;
    for (size_t row = 0; row < rows_.size(); ++row) {
        text += "| " + line(row, " | ") + " |\n";
        if (row == 0 || row + 1 == rows_.size()) {
            text += rule;
        }
    }
    return text;
}

}  // namespace vnpu::tools
