// SPDX-License-Identifier: MIT
#include "core/memory/system_memory.h"

#include <chrono>
#include <utility>

#include <vnpu/hw/page_table.h>

namespace vnpu::core {
namespace {

// The owner cannot serve while it waits for the workers, so a waiting worker watches for that.
constexpr std::chrono::microseconds hold_poll_period{500};

}  // namespace

Mapping SystemMemory::map(uint64_t address, uint64_t size, bool write) {
    std::unique_lock lock(mutex_);
    for (;;) {
        if (const Range* cached = cache_[write].find(address)) {
            return {{cached->at(address), std::min(size, cached->size_from(address))}};
        }

        // The lock keeps an invalidation from slipping between asking and remembering.
        Range range{address, size};
        const vnpu_dma_result result = ask_host(range, write, caller_is_owner_);
        if (result == VNPU_DMA_REFUSED) {
            return {};
        }
        if (result == VNPU_DMA_MAPPED) {
            remember(range, write);
            continue;
        }

        const auto request = std::make_shared<Request>(Request{address, size, write});
        requests_.push_back(request);
        host_.request_service();
        while (!served_.wait_for(lock, hold_poll_period, [&] { return request->served; })) {
            if (pool_.held()) {
                std::erase(requests_, request);
                return {.interrupted = true};
            }
        }
        if (request->refused) {
            return {};
        }
    }
}

void SystemMemory::serve() {
    std::unique_lock lock(mutex_);
    for (const auto& request : std::exchange(requests_, {})) {
        // An IOMMU answers a page at a time. Do them all now, to spare a round trip for each.
        uint64_t done = 0;
        while (done < request->size) {
            Range range{request->address + done, request->size - done};
            lock.unlock();
            const vnpu_dma_result result = ask_host(range, request->write, true);
            lock.lock();
            if (result != VNPU_DMA_MAPPED) {
                break;
            }
            remember(range, request->write);
            done += range.size;
        }
        request->refused = done == 0;
        request->served = true;
    }
    served_.notify_all();
}

bool SystemMemory::invalidate(uint64_t first, uint64_t last) {
    const std::lock_guard lock(mutex_);
    bool in_use = std::exchange(overflowed_, false);
    for (RangeMap& cache : cache_) {
        in_use |= cache.erase(first, last);
    }
    return in_use;
}

vnpu_dma_result SystemMemory::ask_host(Range& range, bool write, bool is_owner) const {
    void* data = nullptr;
    const vnpu_dma_result result = host_.map_dma(range.first, range.size, write, is_owner, data);
    if (result != VNPU_DMA_MAPPED) {
        return result;
    }
    range.data = static_cast<std::byte*>(data);
    range.size -= range.size % VNPU_PAGE_SIZE;
    const bool whole_pages =
        range.size != 0 && reinterpret_cast<uintptr_t>(data) % VNPU_PAGE_SIZE == 0;
    return whole_pages ? VNPU_DMA_MAPPED : VNPU_DMA_REFUSED;
}

void SystemMemory::remember(const Range& range, bool write) {
    RangeMap& cache = cache_[write];
    if (cache.full()) {
        cache.clear();
        overflowed_ = true;
    }
    // Take in what lies beyond any cached part too, or serve() would leave holes.
    for (uint64_t done = 0; done < range.size;) {
        const uint64_t address = range.first + done;
        const Range* cached = cache.find(address);
        if (cached == nullptr) {
            cached = &cache.insert({address, range.size - done, range.data + done});
        }
        done += std::min(range.size - done, cached->size_from(address));
    }
}

}  // namespace vnpu::core
