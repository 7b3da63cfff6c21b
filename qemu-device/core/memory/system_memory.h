// SPDX-License-Identifier: MIT
// Turns bus addresses into host pointers. Behind an IOMMU only the device's owner may translate, so
// a worker that misses the cache waits for it.
#pragma once

#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/host.h"
#include "core/memory/range_map.h"
#include "core/worker_pool.h"

namespace vnpu::core {

struct Mapping {
    std::span<std::byte> bytes;  // empty on failure
    bool interrupted = false;    // the pool is held: end the slice and ask again
};

class SystemMemory {
public:
    SystemMemory(const Host& host, const WorkerPool& pool) : host_(host), pool_(pool) {}

    // Maps a start of [address, address + size); all three are in whole pages. For workers, or for
    // the owner on a debugger's behalf while the pool is held.
    Mapping map(uint64_t address, uint64_t size, bool write);

    // For the owner.
    void set_caller_is_owner(bool is_owner) { caller_is_owner_ = is_owner; }
    void serve();

    // For the owner. Returns whether a worker may still hold a pointer into the range.
    bool invalidate(uint64_t first, uint64_t last);

private:
    struct Request {
        uint64_t address;
        uint64_t size;
        bool write;
        bool served = false;
        bool refused = false;
    };

    vnpu_dma_result ask_host(Range& range, bool write, bool is_owner) const;
    void remember(const Range& range, bool write);

    const Host& host_;
    const WorkerPool& pool_;
    bool caller_is_owner_ = false;

    std::mutex mutex_;
    std::condition_variable served_;
    std::array<RangeMap, 2> cache_;  // for reading, and for writing
    bool overflowed_ = false;        // the cache no longer lists all that was handed out
    std::vector<std::shared_ptr<Request>> requests_;
};

}  // namespace vnpu::core
