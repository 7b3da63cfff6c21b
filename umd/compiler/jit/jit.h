// SPDX-License-Identifier: MIT
// Finds or makes the code for a device. Nothing looks for LLVM until there is something to compile.
//
// All calls are thread-safe, and throw fatbin::Error, std::system_error or what toolchain/error.h
// has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compiler/jit/constants.h"
#include "compiler/toolchain/error.h"
#include "compiler/toolchain/protocol.h"

namespace vnpu::jit {

struct Source {
    std::string name;
    std::string text;
    std::vector<std::string> options;
    toolchain::Language language = toolchain::Language::cpp;
    std::vector<toolchain::Named> headers;
};

enum class Origin { prebuilt, compiled, cached };

struct Code {
    std::string bytes;
    Origin origin;
    std::string log;  // the compiler's warnings
};

// These give an ELF file to load.
Code code_from_fatbin(std::span<const std::byte> file, uint32_t generation,
                      std::vector<Constant> constants);
Code code_from_source(Source source, uint32_t generation, std::vector<Constant> constants);

// The steps one by one. `inputs` are objects and libraries.
Code compile_object(Source source, uint32_t generation);
Code link_library(const std::vector<std::string_view>& inputs);
Code link_fatbin(const std::vector<std::string_view>& inputs, uint32_t generation);

}  // namespace vnpu::jit
