// SPDX-License-Identifier: MIT
// Child processes, without a shell. Both calls throw MissingProgram if the program cannot be
// started, and ProgramFailed if a signal or the time limit ends it.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "compiler/jit/error.h"

namespace vnpu::jit {

using Command = std::vector<std::string>;

// On our standard streams, or with standard output in a file. True if it succeeded.
bool run(const Command& command, const std::string& output_file = {});

struct Confinement {
    std::string log_file;  // both output streams are appended to it
    std::chrono::seconds time_limit;
};

// For a library, on input that may be damaged. The program gets limited time and memory, and none
// of the caller's files, signal settings or compiler variables.
//
// False if it failed. If the process ignores SIGCHLD or reaps all children, nothing can be known
// and the result is true, so also check for the program's output.
bool run_confined(const Command& command, const Confinement& confinement);

}  // namespace vnpu::jit
