// SPDX-License-Identifier: MIT
// Copies, including those that pass through a staging buffer because one side is ordinary memory.
#pragma once

#include <span>

#include "runtime/stream.h"
#include "vnpu/runtime/copy.h"

namespace vnpu::runtime {

void copy(Stream& stream, const vnpu_strided_copy& request);

// Copies data that travels inside the command.
void write(Stream& stream, void* destination, std::span<const std::byte> data);

}  // namespace vnpu::runtime
