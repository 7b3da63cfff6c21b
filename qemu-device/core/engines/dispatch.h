// SPDX-License-Identifier: MIT
// A dispatch as the tiles see it. It does not change while any of them runs.
#pragma once

#include <array>
#include <cstddef>

#include <vnpu/hw/commands.h>
#include <vnpu/hw/isa.h>

namespace vnpu::core {

using Index3 = std::array<uint32_t, 3>;

inline Index3 unflatten(uint64_t index, const uint32_t (&extent)[3]) {
    if (index < extent[0]) {
        return {static_cast<uint32_t>(index), 0, 0};
    }
    const uint64_t row = index / extent[0];
    return {static_cast<uint32_t>(index % extent[0]), static_cast<uint32_t>(row % extent[1]),
            static_cast<uint32_t>(row / extent[1])};
}

struct Dispatch {
    vnpu_command_dispatch command;
    unsigned space;
    unsigned threads;
    uint64_t blocks;
    uint64_t save_address;
    uint64_t code_epoch;  // changes when the firmware invalidates code

    alignas(16) std::array<std::byte, VNPU_TILE_CONSTANTS_SIZE> constants;
    alignas(16) std::array<std::byte, VNPU_TILE_MAX_ARGUMENTS> arguments;

    uint64_t arguments_size() const { return command.header.size - sizeof(command); }

    // Shared memory comes first in the scratchpad, and then each thread's stack.
    uint64_t stack_offset(uint64_t thread) const {
        return command.shared_size + thread * command.stack_size;
    }
    uint64_t scratchpad_used() const { return stack_offset(threads); }
};

}  // namespace vnpu::core
