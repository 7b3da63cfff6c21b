// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace vnpu::fuzz {

// Command lists for a Machine's subject, at place::commands. Among them are all commands and
// kernels, and each way for a job to end.
std::vector<std::string> command_lists();

// The one of them that runs until it is stopped.
std::string endless_commands();

}  // namespace vnpu::fuzz
