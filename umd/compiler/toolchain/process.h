// SPDX-License-Identifier: MIT
// Child processes, without a shell. Starting one throws MissingProgram if it cannot be run.
#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

#include "compiler/toolchain/error.h"

namespace vnpu::toolchain {

using Command = std::vector<std::string>;

// The program that an environment variable names, or else `otherwise`.
std::string chosen_program(const char* variable, const std::string& otherwise);

// On our standard streams, or with standard output in a file. True if it succeeded. Throws
// ProgramFailed if a signal ends it.
bool run(const Command& command, const std::string& output_file = {});

// Starts a program in a process group of its own, with none of our files or signal settings. It
// reads /dev/null, and gets `files` as its descriptors 1 and up. Ours must lie above those.
pid_t start_apart(const Command& command, std::span<const int> files,
                  const std::vector<std::string>& environment);

}  // namespace vnpu::toolchain
