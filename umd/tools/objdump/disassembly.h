// SPDX-License-Identifier: MIT
// LLVM's tools decode the standard instructions, and we the ones that a tile adds.
#pragma once

#include <string>
#include <string_view>

namespace vnpu::objdump {

struct Annotations {
    bool lines = false;
    bool source = false;
};

// Both throw if LLVM's tool is missing or refuses the input.
std::string disassemble(std::string_view elf, Annotations annotations);
std::string disassemble_bitcode(std::string_view bitcode);

}  // namespace vnpu::objdump
