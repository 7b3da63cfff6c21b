// SPDX-License-Identifier: MIT
// The command lines that make tile code.
#pragma once

#include <cstdint>
#include <span>

#include "compiler/jit/process.h"
#include "support/posix/files.h"

namespace vnpu::jit {

enum class Language { cpp, c, assembly };

// The program that an environment variable names, or else `otherwise`.
std::string chosen_program(const char* variable, const std::string& otherwise);

// Tools would read "-name" as an option and "@name" as a file of options.
std::string as_operand(const std::string& path);

// Whether a file is LLVM bitcode, an ELF file or an archive. lld runs anything else as a script.
bool is_linkable(std::string_view contents);

// The files after the colon of a make rule that clang wrote.
std::vector<std::string> prerequisites_of(std::string_view rule);

// Makes clang write LLVM IR that is optimised as far as makes sense before linking.
inline constexpr const char* emit_ir_flag = "-flto=full";

struct Toolchain {
    Toolchain();

    // The start of a command. Flags added later override its -O2 and its line tables.
    Command compile(Language language, uint32_t generation) const;

    // Compiles whatever inputs are IR, too. The linker script is put in `scratch`.
    Command link(std::span<const std::string> inputs, const std::string& output,
                 const posix::TemporaryDirectory& scratch) const;

    std::string compiler;
    std::string linker;
};

}  // namespace vnpu::jit
