// SPDX-License-Identifier: MIT
// Finds or makes the code for a device.
//
// clang and lld run as child processes: IR cannot be checked short of compiling it, and LLVM
// crashes on some that is damaged. Nothing looks for them until there is something to compile.
//
// Both calls are thread-safe, and throw fatbin::Error, std::system_error or what jit/error.h has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compiler/jit/error.h"

namespace vnpu::jit {

struct Constant {
    std::string name;
    std::string value;  // its bytes
};

struct Source {
    std::string name;
    std::string text;
    std::vector<std::string> options;
};

enum class Origin { prebuilt, compiled, cached };

struct Code {
    std::string elf;
    Origin origin;
    std::string log;  // the compiler's warnings
};

Code code_from_fatbin(std::span<const std::byte> file, uint32_t generation,
                      std::vector<Constant> constants);

Code code_from_source(Source source, uint32_t generation, std::vector<Constant> constants);

}  // namespace vnpu::jit
