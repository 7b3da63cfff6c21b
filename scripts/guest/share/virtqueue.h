// SPDX-License-Identifier: MIT
// A split virtqueue in the guest's memory, from the device's side. The guest may change any of it
// at any time, so each value is read once and then checked.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace vnpu::share {

class GuestRam {
public:
    // As vhost-user describes one.
    struct Region {
        uint64_t guest_address;
        uint64_t size;
        uint64_t qemu_address;
        uint64_t file_offset;
    };

    void add(const Region& region, int file);

    // Both throw unless one region holds the whole range.
    std::span<char> at_guest_address(uint64_t address, uint64_t size) const;
    std::span<char> at_qemu_address(uint64_t address, uint64_t size) const;

private:
    std::span<char> find(uint64_t Region::*start, uint64_t address, uint64_t size) const;

    std::vector<std::pair<Region, std::shared_ptr<char>>> regions_;
};

struct Virtqueue {
    struct Chain {
        uint16_t head;
        std::vector<std::span<char>> readable;
        std::vector<std::span<char>> writable;
    };

    // Throws if the guest has broken the queue.
    std::optional<Chain> pop(const GuestRam& ram);
    // Returns whether the guest wants an interrupt.
    bool push(const GuestRam& ram, uint16_t head, uint32_t written) const;

    uint16_t size = 0;
    uint16_t next = 0;
    // In QEMU's address space.
    uint64_t descriptors = 0;
    uint64_t available = 0;
    uint64_t used = 0;
};

}  // namespace vnpu::share
