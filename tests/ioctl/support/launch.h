// SPDX-License-Identifier: MIT
// The host's side of the tile kernels in kernels.cpp.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/fatbin/image.h"
#include "support/commands.h"

namespace vnpu::ioctl_test {

using test::Commands;

// Every Context has the kernels at the same place.
constexpr uint64_t kernels_address = 0x10'0000'0000;

constexpr uint32_t stack_size = 256;

struct Grid {
    uint32_t blocks = 1;
    uint32_t threads = 1;
    uint32_t dynamic_shared_size = 0;
};

const fatbin::Image& kernels_image();
uint64_t entry_of(const char* kernel);

// A command stream that starts by running `kernel`.
Commands launch(const char* kernel, const std::vector<uint64_t>& arguments = {},
                const Grid& grid = {});

}  // namespace vnpu::ioctl_test
