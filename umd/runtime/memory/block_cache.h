// SPDX-License-Identifier: MIT
// The runtime's own short-lived memory: commands, staging and timestamps.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/address.h"
#include "runtime/memory/allocation.h"

namespace vnpu::runtime {

// Mapped for the CPU and the device, and not zeroed. Dropping it returns it to its cache, so keep
// a reference for as long as the device uses it.
struct Block {
    std::byte* data;
    uint64_t size;

    uint64_t address() const { return address_of(data); }
};

// Hands out blocks in powers of two, without a system call once warm. Thread-safe.
class BlockCache : public std::enable_shared_from_this<BlockCache> {
public:
    // VRAM falls back to system memory, so that a full device can still be given work.
    BlockCache(std::shared_ptr<hal::Context> context, hal::Placement placement, hal::Access access,
               const char* label)
        : context_(std::move(context)), placement_(placement), access_(access), label_(label) {}

    std::shared_ptr<Block> acquire(uint64_t size);

    // Frees what is not in use.
    void trim();

private:
    struct Entry {
        Block block;
        std::shared_ptr<Allocation> slab;
    };
    struct Loan;

    void give_back(Entry entry);
    void refill(std::vector<Entry>& entries, uint64_t block_size);

    const std::shared_ptr<hal::Context> context_;
    const hal::Placement placement_;
    const hal::Access access_;
    const char* const label_;

    std::mutex mutex_;
    std::array<std::vector<Entry>, 64> idle_;  // by log2 of the size
    uint64_t idle_size_ = 0;
};

}  // namespace vnpu::runtime
