// SPDX-License-Identifier: MIT
#pragma once

#include <fmt/core.h>

#include "common/text.h"
#include "support/posix/outputs.h"

namespace vnpu::tools {

// A program's main(): fails, with a message, if `run` throws or what it printed is lost.
inline int run_tool(const char* name, int (*run)(int, char**), int argc, char** argv) {
    try {
        const int status = run(argc, argv);
        posix::finish_standard_output();
        return status;
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}: {}\n", name, printable_lines(error.what()));
        return 1;
    }
}

}  // namespace vnpu::tools
