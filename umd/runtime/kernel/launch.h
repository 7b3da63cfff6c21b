// SPDX-License-Identifier: MIT
// Checks a launch against its kernel and its device, and appends it.
#pragma once

#include <span>

#include "runtime/stream/stream.h"

namespace vnpu::runtime {

// Less if a block's threads would not fit the scratchpad.
inline constexpr uint32_t default_stack_size = 16 << 10;

void launch(Stream& stream, std::shared_ptr<const Kernel> kernel, const vnpu_launch_config& config,
            std::span<const vnpu_argument> arguments);

}  // namespace vnpu::runtime
