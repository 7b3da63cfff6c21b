// SPDX-License-Identifier: MIT
#include "runtime/memory/block_cache.h"

#include <algorithm>
#include <bit>

#include "hal/error.h"

namespace vnpu::runtime {
namespace {

constexpr uint64_t min_block_size = 8;
constexpr uint64_t blocks_per_slab = 16;
constexpr uint64_t max_shared_slab_size = 128 << 10;

// Enough for a stream of copies at full speed, while a burst leaves no more than this behind.
constexpr uint64_t max_idle_size = 16 << 20;

}  // namespace

struct BlockCache::Loan {
    Loan(std::shared_ptr<BlockCache> lender, Entry lent)
        : cache(std::move(lender)), entry(std::move(lent)) {}

    ~Loan() { cache->give_back(std::move(entry)); }

    std::shared_ptr<BlockCache> cache;
    Entry entry;
};

std::shared_ptr<Block> BlockCache::acquire(uint64_t size) {
    size = std::bit_ceil(std::max(size, min_block_size));
    const std::lock_guard lock(mutex_);
    std::vector<Entry>& entries = idle_[std::countr_zero(size)];
    if (entries.empty()) {
        refill(entries, size);
    }
    const auto loan = std::make_shared<Loan>(shared_from_this(), entries.back());
    entries.pop_back();
    idle_size_ -= size;
    return {loan, &loan->entry.block};
}

void BlockCache::give_back(Entry entry) {
    const std::lock_guard lock(mutex_);
    idle_size_ += entry.block.size;
    idle_[std::countr_zero(entry.block.size)].push_back(std::move(entry));
    while (idle_size_ > max_idle_size) {
        std::vector<Entry>& largest =
            *std::ranges::max_element(idle_, {}, [](const std::vector<Entry>& entries) {
                return entries.empty() ? 0 : entries.size() * entries.front().block.size;
            });
        idle_size_ -= largest.back().block.size;
        largest.pop_back();
    }
}

void BlockCache::trim() {
    const std::lock_guard lock(mutex_);
    for (std::vector<Entry>& entries : idle_) {
        entries.clear();
    }
    idle_size_ = 0;
}

void BlockCache::refill(std::vector<Entry>& entries, uint64_t block_size) {
    const uint64_t slab_size = std::max(
        block_size,
        std::clamp<uint64_t>(block_size * blocks_per_slab, VNPU_PAGE_SIZE, max_shared_slab_size));
    std::shared_ptr<Allocation> slab;
    try {
        slab = std::make_shared<Allocation>(context_, placement_, slab_size);
    } catch (const hal::Error& error) {
        if (error.kind() != hal::ErrorKind::out_of_device_memory) {
            throw;
        }
        slab = std::make_shared<Allocation>(context_, hal::Placement::system, slab_size);
    }
    slab->buffer().set_label(label_);
    auto* data = static_cast<std::byte*>(pointer_to(slab->bind_for_cpu_and_device(access_)));
    for (uint64_t offset = 0; offset < slab_size; offset += block_size) {
        entries.push_back({{data + offset, block_size}, slab});
    }
    idle_size_ += slab_size;
}

}  // namespace vnpu::runtime
