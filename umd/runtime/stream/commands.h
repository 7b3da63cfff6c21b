// SPDX-License-Identifier: MIT
// Encodes the device's commands.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <vnpu/hw/commands.h>
#include <vnpu/runtime/launch.h>

#include "runtime/kernel/module.h"

namespace vnpu::runtime {

// What one API call adds to a stream. It refers to the caller's memory until it is appended.
struct Command {
    std::span<const std::byte> head;
    std::span<const std::byte> tail;  // follows, padded to a multiple of 8
    std::shared_ptr<const Kernel> kernel;

    size_t size() const;
    void store(std::byte* destination) const;
};

template <typename T>
std::span<const std::byte> bytes_of(const T& value) {
    return {reinterpret_cast<const std::byte*>(&value), sizeof value};
}

// The header of a T that `tail_size` bytes follow.
template <typename T>
vnpu_command_header header_of(vnpu_command_type type, size_t tail_size = 0) {
    return {static_cast<uint16_t>(type), 0,
            static_cast<uint32_t>(sizeof(T) + (tail_size + 7) / 8 * 8)};
}

// A copy whose source is the tail, which the no-op hides from the firmware. Until relocate() it
// is a copy from address 0, which no other copy is.
struct InlineCopy {
    vnpu_command_copy copy;
    vnpu_command_header skip;
};

InlineCopy encode_inline_copy(uint64_t destination, size_t size);

// Completes a command whose bytes, `original`, were just stored where the device reads them.
// That memory may be slow to read back.
void relocate(std::span<const std::byte> original, std::byte* placed);

// The data is its tail.
inline vnpu_command_set_constants encode_constants(size_t offset, size_t size) {
    return {header_of<vnpu_command_set_constants>(VNPU_COMMAND_SET_CONSTANTS, size),
            static_cast<uint32_t>(offset), static_cast<uint32_t>(size)};
}

void set_grid(vnpu_command_dispatch& dispatch, vnpu_dim3 grid);

}  // namespace vnpu::runtime
