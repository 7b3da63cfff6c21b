// SPDX-License-Identifier: MIT
#include "runtime/stream/commands.h"

#include <algorithm>
#include <cstring>

#include "runtime/address.h"
#include "runtime/error.h"

namespace vnpu::runtime {

size_t Command::size() const {
    return head.size() + round_up(tail.size(), 8);
}

void Command::store(std::byte* destination) const {
    destination = std::copy(head.begin(), head.end(), destination);
    destination = std::copy(tail.begin(), tail.end(), destination);
    std::fill_n(destination, -tail.size() % 8, std::byte{0});
}

InlineCopy encode_inline_copy(uint64_t destination, size_t size) {
    return {{.header = header_of<vnpu_command_copy>(VNPU_COMMAND_COPY),
             .destination = destination,
             .width = size,
             .rows = 1,
             .slices = 1},
            header_of<vnpu_command_header>(VNPU_COMMAND_NOP, size)};
}

void relocate(std::span<const std::byte> original, std::byte* placed) {
    vnpu_command_copy copy;
    if (original.size() < sizeof(InlineCopy)) {
        return;
    }
    std::memcpy(&copy, original.data(), sizeof copy);
    if (copy.header.type != VNPU_COMMAND_COPY || copy.source != 0) {
        return;
    }
    const uint64_t source = address_of(placed) + sizeof(InlineCopy);
    std::memcpy(placed + offsetof(vnpu_command_copy, source), &source, sizeof source);
}

void set_grid(vnpu_command_dispatch& dispatch, vnpu_dim3 grid) {
    grid = {grid.x, std::max(grid.y, 1u), std::max(grid.z, 1u)};
    if (uint64_t{grid.x} * grid.y > VNPU_MAX_GRID_BLOCKS / grid.z) {
        fail(VNPU_ERROR_LIMIT_EXCEEDED, "a grid of {}x{}x{} blocks is past the limit of 2^48",
             grid.x, grid.y, grid.z);
    }
    std::memcpy(dispatch.grid, &grid, sizeof grid);
}

}  // namespace vnpu::runtime
