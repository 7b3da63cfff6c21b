// SPDX-License-Identifier: MIT
#pragma once

#include "cc/options.h"

namespace vnpu::cc {

// The diagnostics have been printed.
struct ToolFailed {};

// Makes the product and writes it. Throws ToolFailed or std::exception, leaving old files alone.
void build(const Options& options);

}  // namespace vnpu::cc
