// SPDX-License-Identifier: MIT
// Encodes command streams for tests that work below the runtime.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include <vnpu/hw/commands.h>

namespace vnpu::test {

struct Launch {
    std::array<uint32_t, 3> grid{1, 1, 1};
    std::array<uint32_t, 3> block{1, 1, 1};
    uint32_t shared_size = 0;
    uint32_t stack_size = 1024;
    std::array<uint32_t, 3> offset{};
    uint64_t indirect = 0;
};

class Commands {
public:
    // Fills in the header, and pads what trails the command.
    template <typename Command>
    Commands& add(uint16_t type, const Command& command, std::span<const std::byte> trailing = {}) {
        const size_t start = bytes.size();
        const auto fixed = std::as_bytes(std::span(&command, 1));
        bytes.insert(bytes.end(), fixed.begin(), fixed.end());
        bytes.insert(bytes.end(), trailing.begin(), trailing.end());
        bytes.resize((bytes.size() + 7) / 8 * 8);
        const vnpu_command_header header{type, 0, static_cast<uint32_t>(bytes.size() - start)};
        std::memcpy(&bytes[start], &header, sizeof(header));
        return *this;
    }

    // Every argument takes 8 bytes.
    Commands& dispatch(uint64_t entry, const std::vector<uint64_t>& arguments = {},
                       const Launch& launch = {}) {
        vnpu_command_dispatch command{.entry = entry,
                                      .indirect = launch.indirect,
                                      .shared_size = launch.shared_size,
                                      .stack_size = launch.stack_size};
        for (size_t axis = 0; axis < 3; ++axis) {
            command.grid[axis] = launch.grid[axis];
            command.block[axis] = launch.block[axis];
            command.offset[axis] = launch.offset[axis];
        }
        return add(VNPU_COMMAND_DISPATCH, command, std::as_bytes(std::span(arguments)));
    }

    Commands& copy(uint64_t destination, uint64_t source, uint64_t size) {
        return add(VNPU_COMMAND_COPY, vnpu_command_copy{{}, destination, source, size, 1, 1});
    }

    Commands& fill(uint64_t destination, uint64_t size, uint64_t pattern) {
        return add(VNPU_COMMAND_FILL, vnpu_command_fill{{}, destination, size, pattern});
    }

    Commands& write(uint64_t address, uint64_t value) {
        return add(VNPU_COMMAND_WRITE, vnpu_command_write{{}, address, value});
    }

    Commands& timestamp(uint64_t address) {
        return add(VNPU_COMMAND_TIMESTAMP, vnpu_command_timestamp{{}, address});
    }

    Commands& set_constants(uint32_t offset, std::span<const std::byte> values) {
        return add(VNPU_COMMAND_SET_CONSTANTS,
                   vnpu_command_set_constants{{}, offset, static_cast<uint32_t>(values.size())},
                   values);
    }

    Commands& call(uint64_t address, uint64_t size) {
        return add(VNPU_COMMAND_CALL, vnpu_command_call{{}, address, size});
    }

    Commands& trace(uint64_t address, uint64_t size) {
        return add(VNPU_COMMAND_TRACE, vnpu_command_trace{{}, address, size});
    }

    std::vector<std::byte> bytes;
};

}  // namespace vnpu::test
