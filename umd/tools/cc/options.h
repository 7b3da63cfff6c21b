// SPDX-License-Identifier: MIT
// vnpu-cc's command line.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/toolchain/protocol.h"

namespace vnpu::cc {

enum class Product { fat_binary, library, object, assembly, preprocessed };

struct Input {
    std::string path;                             // "-" is standard input
    std::optional<toolchain::Language> language;  // none for an object or a library
};

struct DependencyOptions {
    std::string file;    // empty for none
    std::string target;  // as make reads it; empty for the output's name
    bool system_headers = true;
    bool phony_targets = false;
};

struct Options {
    Product product = Product::fat_binary;
    std::vector<Input> inputs;
    std::string output;                 // "-" is standard output
    std::vector<uint32_t> generations;  // to make code for; one may be fatbin::any_generation
    bool ir = false;                    // for any generation
    DependencyOptions dependencies;
    std::vector<std::string> compiler_flags;
    std::vector<std::string> linker_flags;
    bool verbose = false;
};

// The folders of -I.
std::vector<std::string> include_folders(const Options& options);

// Empty after printing help or the version. Throws std::runtime_error with what is wrong.
std::optional<Options> parse_options(std::span<const char* const> words);

}  // namespace vnpu::cc
