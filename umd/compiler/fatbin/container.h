// SPDX-License-Identifier: MIT
// The .vnpubin container. Documentation/compiler.md describes the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/fatbin/error.h"

namespace vnpu::fatbin {

// A file may hold other kinds, which readers skip.
enum class SectionKind : uint32_t {
    elf = 1,     // linked tile code, with its kernel records and DWARF
    ir = 2,      // one input for the JIT's linker: LLVM bitcode, an assembled object or an archive
    log = 3,     // in the JIT's cache: the compiler's warnings
    inputs = 4,  // in the JIT's cache: what the code was made from
};

inline constexpr uint32_t any_generation = 0;

// Owns nothing: the views point into the file, or at what is to be written.
struct Section {
    SectionKind kind;
    uint32_t generation;
    std::string_view producer;
    std::span<const std::byte> data;
};

// Throws Error. `file` may have any alignment.
std::vector<Section> parse(std::span<const std::byte> file);

std::vector<std::byte> serialize(std::span<const Section> sections);

// The sections of one kind that are for exactly `generation`, or else those that are for any.
std::vector<Section> select(std::span<const Section> sections, SectionKind kind,
                            uint32_t generation);

// The ELF section that select() finds. Throws Unsupported.
Section select_code(std::span<const Section> sections, uint32_t generation);

}  // namespace vnpu::fatbin
