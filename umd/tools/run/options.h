// SPDX-License-Identifier: MIT
#pragma once

#include <optional>

#include "common/model_options.h"

namespace vnpu::tools {

struct RunOptions {
    std::vector<std::string> paths;  // one model, or test-case folders
    std::vector<std::string> inputs;
    std::vector<std::string> dims;
    std::string output_folder;
    ModelOptions model;

    uint32_t repeat = 0;
    bool json = false;
    bool explain = false;
    bool check = false;
    // Those of ONNX's own test runner.
    double relative_tolerance = 1e-3;
    double absolute_tolerance = 1e-7;
};

// Returns the exit status if the program is to end, as after --help.
std::optional<int> parse_options(int argc, char** argv, RunOptions& options);

}  // namespace vnpu::tools
