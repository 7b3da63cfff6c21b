// SPDX-License-Identifier: MIT
#include "compiler/fatbin/line_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <memory>

namespace vnpu::fatbin {
namespace {

constexpr unsigned max_depth = 256;

struct Row {
    Dwarf_Addr address = 0;
    SourceLine source;
};

// Code that the optimiser merged from several lines has line 0. The row before it stands in.
Row find_row(Dwarf_Die& unit, uint64_t offset) {
    Dwarf_Lines* lines = nullptr;
    size_t count = 0;
    Row found;
    if (dwarf_getsrclines(&unit, &lines, &count) != 0) {
        return found;
    }
    for (size_t index = 0; index < count; ++index) {
        Dwarf_Line* row = dwarf_onesrcline(lines, index);
        Dwarf_Addr address = 0;
        int line = 0;
        bool ends = false;
        if (dwarf_lineaddr(row, &address) != 0 || address > offset ||
            dwarf_lineno(row, &line) != 0 || dwarf_lineendsequence(row, &ends) != 0) {
            break;
        }
        const char* path = dwarf_linesrc(row, nullptr, nullptr);
        if (ends) {
            found = {};
        } else if (line > 0 && path != nullptr) {
            found = {address, {path, static_cast<uint32_t>(line)}};
        }
    }
    return found;
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) == 0 ? number : 0;
}

// Appends the inlined calls under `scope` that cover the address, from the outside in.
void add_calls(Dwarf_Die& scope, Dwarf_Files* files, Dwarf_Addr address, unsigned depth,
               std::vector<SourceLine>& calls) {
    Dwarf_Die child;
    if (depth == max_depth || dwarf_child(&scope, &child) != 0) {
        return;
    }
    do {
        const int tag = dwarf_tag(&child);
        if (tag != DW_TAG_namespace && dwarf_haspc(&child, address) != 1) {
            continue;
        }
        if (tag == DW_TAG_inlined_subroutine) {
            const char* path =
                dwarf_filesrc(files, number_of(child, DW_AT_call_file), nullptr, nullptr);
            const auto line = static_cast<uint32_t>(number_of(child, DW_AT_call_line));
            if (path != nullptr && line > 0) {
                calls.push_back({path, line});
            }
        }
        add_calls(child, files, address, depth + 1, calls);
    } while (dwarf_siblingof(&child, &child) == 0);
}

}  // namespace

std::vector<SourceLine> source_lines(std::span<const std::byte> elf, uint64_t offset) {
    std::vector<std::byte> copy(elf.begin(), elf.end());  // libelf wants writable memory
    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, decltype(&elf_end)> file(
        elf_memory(reinterpret_cast<char*>(copy.data()), copy.size()), elf_end);
    const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(
        file ? dwarf_begin_elf(file.get(), DWARF_C_READ, nullptr) : nullptr, dwarf_end);

    // clang writes no .debug_aranges, which libdw's own search needs.
    Dwarf_CU* cursor = nullptr;
    Dwarf_Die unit;
    while (dwarf &&
           dwarf_get_units(dwarf.get(), cursor, &cursor, nullptr, nullptr, &unit, nullptr) == 0) {
        Dwarf_Files* files = nullptr;
        if (dwarf_haspc(&unit, offset) != 1 || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
            continue;
        }
        if (Row row = find_row(unit, offset); row.source.line > 0) {
            std::vector<SourceLine> lines;
            add_calls(unit, files, row.address, 0, lines);
            lines.push_back(std::move(row.source));
            std::reverse(lines.begin(), lines.end());
            return lines;
        }
    }
    return {};
}

}  // namespace vnpu::fatbin
