// SPDX-License-Identifier: MIT
// The stream-ordered allocator: large chunks of device memory, cut up without the driver.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "runtime/memory/memory.h"
#include "runtime/memory/pool_holes.h"

namespace vnpu::runtime {

// Thread-safe.
class MemoryPool {
public:
    static constexpr uint64_t alignment = 256;

    explicit MemoryPool(Memory& memory) : memory_(memory) {}

    // Memory that is idle, or was last used on `timeline` (which may be null). Adds its region.
    uint64_t allocate(uint64_t size, const Timeline* timeline, Origin origin);

    // Removes the region. Work up to `last_use` may still touch the memory.
    void release(uint64_t address, const Marker& last_use);

    // The same, but the memory is in use as long as the result lives. That keeps `owner`, which
    // keeps the pool.
    std::shared_ptr<const void> release_when_dropped(uint64_t address,
                                                     std::shared_ptr<const void> owner);

    void trim();

    uint64_t size() const { return size_; }
    uint64_t used() const { return used_; }

private:
    // Returns the start of the new hole.
    uint64_t grow(uint64_t size);

    Memory& memory_;
    std::atomic<uint64_t> size_ = 0;
    std::atomic<uint64_t> used_ = 0;

    std::mutex mutex_;
    std::map<uint64_t, std::shared_ptr<Allocation>> chunks_;  // never adjacent
    PoolHoles holes_;
};

}  // namespace vnpu::runtime
