// SPDX-License-Identifier: MIT
// vnpu-cc's command line.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace vnpu::cc {

struct Options {
    std::vector<std::string> sources;
    std::string output;
    std::string dependency_file;        // empty for none
    std::vector<uint32_t> generations;  // at least one, which may be fatbin::any_generation
    std::vector<std::string> compiler_flags;
    std::string compiler;
    std::string linker;
    bool verbose = false;
};

// The options, or the status to exit with after printing help, the version or an error.
std::variant<Options, int> parse_options(int argc, const char* const* argv);

}  // namespace vnpu::cc
