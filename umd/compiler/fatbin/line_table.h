// SPDX-License-Identifier: MIT
// From an address in tile code to the source that it was compiled from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace vnpu::fatbin {

struct SourceLine {
    std::string path;  // as the compiler saw it
    uint32_t line = 0;
};

// The line of the instruction at `offset` in the image, and then each call that it was inlined
// through, from the inside out. Empty if the file has no line table for it, or a damaged one.
std::vector<SourceLine> source_lines(std::span<const std::byte> elf, uint64_t offset);

}  // namespace vnpu::fatbin
