// SPDX-License-Identifier: MIT
// Copies. Ordinary memory travels inside the command, through a staging buffer or by being pinned
// for a moment, as its size grows.
#pragma once

#include <span>

#include <vnpu/runtime/copy.h>

#include "runtime/stream/stream.h"

namespace vnpu::runtime {

void copy(Stream& stream, const vnpu_strided_copy& request);

// Copies data that travels inside the command.
void write(Stream& stream, void* destination, std::span<const std::byte> data);

}  // namespace vnpu::runtime
