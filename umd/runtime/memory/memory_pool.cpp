// SPDX-License-Identifier: MIT
#include "runtime/memory/memory_pool.h"

#include <algorithm>

#include "runtime/address.h"

namespace vnpu::runtime {
namespace {

// The pool doubles until its chunks are this large.
constexpr uint64_t max_growth = 64 << 20;

}  // namespace

uint64_t MemoryPool::allocate(uint64_t size, const Timeline* timeline, Origin origin) {
    check_allocation_size(size);
    const uint64_t rounded = round_up(size, alignment);
    const std::lock_guard lock(mutex_);
    const std::optional<uint64_t> hole = holes_.find(rounded, timeline);
    const uint64_t address = hole ? *hole : grow(rounded);
    memory_.add({.base = address,
                 .size = size,
                 .kind = VNPU_MEMORY_DEVICE,
                 .origin = origin,
                 .writable_base = address});
    holes_.take(address, rounded);
    used_ += rounded;
    return address;
}

void MemoryPool::release(uint64_t address, const Marker& last_use) {
    const std::lock_guard lock(mutex_);
    const uint64_t size = round_up(memory_.at(address).size, alignment);
    memory_.remove(address);
    holes_.add(address, size, last_use);
    used_ -= size;
}

std::shared_ptr<const void> MemoryPool::release_when_dropped(uint64_t address,
                                                             std::shared_ptr<const void> owner) {
    const uint64_t size = round_up(memory_.at(address).size, alignment);
    memory_.remove(address);
    return {this, [this, address, size, owner = std::move(owner)](const void*) {
                const std::lock_guard lock(mutex_);
                holes_.add(address, size, {});
                used_ -= size;
            }};
}

uint64_t MemoryPool::grow(uint64_t size) {
    const uint64_t generous =
        round_up(std::max(size, std::min<uint64_t>(size_, max_growth)), VNPU_LARGE_PAGE_SIZE);
    std::shared_ptr<Allocation> chunk;
    try {
        chunk = memory_.allocate_vram(generous);
    } catch (const std::runtime_error&) {
        chunk = memory_.allocate_vram(size);
    }
    chunk->buffer().set_label("pool");
    const uint64_t address = chunk->bind_for_device(hal::Access::read_write);
    chunks_.emplace(address, chunk);
    size_ += chunk->buffer().size();
    holes_.add(address, chunk->buffer().size(), {});
    return address;
}

void MemoryPool::trim() {
    const std::lock_guard lock(mutex_);
    std::erase_if(chunks_, [&](const auto& chunk) {
        const uint64_t size = chunk.second->buffer().size();
        if (!holes_.is_idle(chunk.first, size)) {
            return false;
        }
        holes_.take(chunk.first, size);
        size_ -= size;
        return true;
    });
}

}  // namespace vnpu::runtime
