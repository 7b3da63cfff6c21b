// SPDX-License-Identifier: MIT
#include "compiler/jit/toolchain.h"

#include <fmt/core.h>

#include <cstdlib>

#include "compiler/fatbin/container.h"
#include "compiler/jit/config.h"

namespace vnpu::jit {

std::string chosen_program(const char* variable, const std::string& otherwise) {
    const char* chosen = secure_getenv(variable);
    return chosen && *chosen ? chosen : otherwise;
}

std::string as_operand(const std::string& path) {
    return path.starts_with('-') || path.starts_with('@') ? "./" + path : path;
}

bool is_linkable(std::string_view contents) {
    return contents.starts_with("BC\xc0\xde") || contents.starts_with("\177ELF") ||
           contents.starts_with("!<arch>\n");
}

std::vector<std::string> prerequisites_of(std::string_view rule) {
    std::vector<std::string> files(1);
    const size_t colon = rule.find(':');
    for (size_t i = colon == std::string_view::npos ? rule.size() : colon + 1; i < rule.size();
         ++i) {
        const std::string_view rest = rule.substr(i);
        if (rest.starts_with("\\ ") || rest.starts_with("\\#") || rest.starts_with("$$")) {
            files.back() += rule[++i];
        } else if (rest[0] != ' ' && rest[0] != '\n' && !rest.starts_with("\\\n")) {
            files.back() += rest[0];
        } else if (!files.back().empty()) {
            files.emplace_back();
        }
    }
    if (files.back().empty()) {
        files.pop_back();
    }
    return files;
}

Toolchain::Toolchain()
    : compiler(chosen_program("VNPU_CLANG", config::compiler)),
      linker(chosen_program("VNPU_LLD", config::linker)) {}

Command Toolchain::compile(Language language, uint32_t generation) const {
    Command command = {compiler};
    command.insert(command.end(), std::begin(config::tile_flags), std::end(config::tile_flags));
    // Fault reports take their file and line from the line tables.
    command.insert(command.end(), {"-O2", "-gline-tables-only"});
    if (language == Language::cpp) {
        command.emplace_back("-xc++");
    } else {
        command.insert(command.end(),
                       {language == Language::c ? "-xc" : "-xassembler-with-cpp", "-std=c17"});
    }
    if (generation != fatbin::any_generation) {
        command.push_back(fmt::format("-DVNPU_GENERATION={}", generation));
    }
    return command;
}

Command Toolchain::link(std::span<const std::string> inputs, const std::string& output,
                        const posix::TemporaryDirectory& scratch) const {
    Command command = {
        linker,
        "-pie",
        "--no-dynamic-linker",
        "--entry=0",
        "--gc-sections",
        "--hash-style=sysv",
        "-znorelro",
        "--nmagic",
        "--discard-locals",
        "--threads=1",
        "--no-dependent-libraries",
        // By default a dropped function's DWARF claims address 0, where there is live code.
        "-zdead-reloc-in-nonalloc=.debug_*=0xffffffffffffffff",
        // These hold offsets from such addresses, in fields too short for that value.
        "-zdead-reloc-in-nonalloc=.debug_*lists=0",
        // The host reads and writes global variables, so the optimiser must not think it sees all.
        "--mllvm=-enable-lto-internalization=false",
        // Functions in IR carry the instruction set, but assembly outside functions does not.
        fmt::format("--mllvm=-mattr={}", config::tile_features),
        "--script=" + scratch.write("kernel.ld", config::linker_script),
        "--output=" + output,
    };
    for (const std::string& input : inputs) {
        command.push_back(as_operand(input));
    }
    return command;
}

}  // namespace vnpu::jit
