// SPDX-License-Identifier: MIT
#pragma once

#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>

#include "support/posix/outputs.h"

namespace vnpu::tools {

// For getopt_long's 'h', 'v' for --version, and an option that it has already complained of.
[[noreturn]] inline void answer_common_option(int letter, const char* program, const char* usage) {
    if (letter == 'h') {
        fmt::print("{}", usage);
    } else if (letter == 'v') {
        fmt::print("{} {}\n", program, VNPU_VERSION_TEXT);
    } else {
        throw std::runtime_error("see --help");
    }
    posix::finish_standard_output();
    std::exit(0);
}

}  // namespace vnpu::tools
