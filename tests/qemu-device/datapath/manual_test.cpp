// SPDX-License-Identifier: MIT
// The manual's tables are made from the definitions. A failure prints the table to put there.
#include <fstream>
#include <sstream>

#include <catch2/catch_test_macros.hpp>
#include <fmt/core.h>

#include <vnpu/hw/tensor.h>

namespace vnpu::datapath::test {
namespace {

void check_manual_has(const std::string& table) {
    std::ostringstream manual;
    manual << std::ifstream("Documentation/tensor-instructions.md").rdbuf();
    if (manual.str().find("\n\n" + table + "\n") == std::string::npos) {
        std::fputs(table.c_str(), stderr);
        FAIL("Documentation/tensor-instructions.md lacks the table that is printed above");
    }
    SUCCEED();
}

std::string row_of_type(const char* id, uint32_t number) {
    const vnpu_element_type type = vnpu_element_type_of(number);
    const bool is_stored = (type.flags & VNPU_ELEMENT_STORAGE_ONLY) != 0;
    return fmt::format("| `{}` | {} | {} | {} | {} | {} | {} |\n", id, number, type.name, type.size,
                       type.exponent_bits != 0 ? std::to_string(type.exponent_bits) : "-",
                       type.generation, is_stored ? "storage only" : "all");
}

TEST_CASE("the manual lists the element types as they are defined") {
    std::string table =
        "| Format | Number | Name | Bytes | Exponent bits | Generation | Use |\n"
        "|---|---|---|---|---|---|---|\n";
#define ROW(id, number, ...) table += row_of_type(#id, number);
    VNPU_ELEMENT_TYPES(ROW)
#undef ROW
    check_manual_has(table);
}

TEST_CASE("the manual lists the instructions and their work as they are defined") {
    std::string summaries =
        "| Instruction | Number | Descriptor | Generation | Does |\n|---|---|---|---|---|\n";
    std::string formulas = "| Instruction | Work of the descriptor `d` |\n|---|---|\n";
#define ROW(id, number, mnemonic, descriptor, generation, work, summary)                     \
    summaries +=                                                                             \
        "| `" #id "` | " #number " | `" #descriptor "` | " #generation " | " summary " |\n"; \
    formulas += "| `" #id "` | `" #work "` |\n";
    VNPU_TENSOR_OPS(ROW)
#undef ROW
    check_manual_has(summaries);
    check_manual_has(formulas);
}

}  // namespace
}  // namespace vnpu::datapath::test
