// SPDX-License-Identifier: MIT
#pragma once

#include "run/options.h"

namespace vnpu::tools {

void run_model(const RunOptions& options);

// Prints a line for each test case, and returns whether none failed.
bool check_cases(const RunOptions& options);

}  // namespace vnpu::tools
