// SPDX-License-Identifier: MIT
#include "runtime/memory_pool.h"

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
    merge_holes();
    auto hole = best_hole(rounded, timeline);
    if (hole == holes_.end())
        hole = grow(rounded);

    const uint64_t address = hole->first;
    memory_.add({.base = address,
                 .size = size,
                 .kind = VNPU_MEMORY_DEVICE,
                 .origin = origin,
                 .writable_base = address});
    Holes::node_type rest = holes_.extract(hole);
    rest.key() += rounded;
    rest.mapped().size -= rounded;
    if (rest.mapped().size != 0)
        holes_.insert(std::move(rest));
    used_ += rounded;
    return address;
}

void MemoryPool::release(uint64_t address, const Marker& last_use) {
    const std::lock_guard lock(mutex_);
    const uint64_t size = round_up(memory_.at(address).size, alignment);
    memory_.remove(address);
    holes_.emplace(address, Hole{size, last_use});
    used_ -= size;
}

// Neighbours merge if both are idle, or both wait for one stream.
void MemoryPool::merge_holes() {
    auto previous = holes_.end();
    for (auto hole = holes_.begin(); hole != holes_.end();) {
        Marker& last_use = hole->second.last_use;
        if (last_use.reached())
            last_use = {};
        if (previous != holes_.end() && previous->first + previous->second.size == hole->first &&
            previous->second.last_use.timeline == last_use.timeline) {
            Hole& merged = previous->second;
            merged.size += hole->second.size;
            merged.last_use.point = std::max(merged.last_use.point, last_use.point);
            hole = holes_.erase(hole);
        } else {
            previous = hole++;
        }
    }
}

// Takes runs of usable holes as one, so that the choice is the same however far the device has got.
MemoryPool::Holes::iterator MemoryPool::best_hole(uint64_t size, const Timeline* timeline) {
    const auto usable = [&](const Hole& hole) {
        return !hole.last_use.timeline || hole.last_use.timeline.get() == timeline;
    };
    auto best = holes_.end();
    uint64_t best_size = UINT64_MAX;
    for (auto next = holes_.begin(); next != holes_.end();) {
        const auto first = next;
        uint64_t run = 0;
        for (; next != holes_.end() && next->first == first->first + run && usable(next->second);
             ++next)
            run += next->second.size;
        if (run == 0) {
            ++next;
        } else if (run >= size && run < best_size) {
            best = first;
            best_size = run;
        }
    }

    // What is left of the last hole that it takes keeps that hole's marker.
    while (best != holes_.end() && best->second.size < size) {
        const auto next = std::next(best);
        best->second = {best->second.size + next->second.size, next->second.last_use};
        holes_.erase(next);
    }
    return best;
}

MemoryPool::Holes::iterator MemoryPool::grow(uint64_t size) {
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
    return holes_.emplace(address, Hole{chunk->buffer().size(), {}}).first;
}

void MemoryPool::trim() {
    const std::lock_guard lock(mutex_);
    merge_holes();
    std::erase_if(chunks_, [&](const auto& chunk) {
        const auto hole = holes_.find(chunk.first);
        if (hole == holes_.end() || hole->second.last_use.timeline ||
            hole->second.size != chunk.second->buffer().size())
            return false;
        size_ -= hole->second.size;
        holes_.erase(hole);
        return true;
    });
}

}  // namespace vnpu::runtime
