// SPDX-License-Identifier: MIT
// The options that vnpu-run and vnpu-compile share.
#pragma once

#include <string>

#include <vnpu/graph.hpp>

#include "support/posix/outputs.h"

namespace CLI {
class App;
}

namespace vnpu::tools {

struct ModelOptions {
    void add_to(CLI::App& app);
    Model load(const std::string& path) const;

    // All that load() read for this model.
    posix::Paths files_read(const Model& model, const std::string& path) const;

    std::string precision = "fp32";
    std::vector<std::string> calibration;
    bool no_passes = false;
    uint32_t device = 0;
};

}  // namespace vnpu::tools
