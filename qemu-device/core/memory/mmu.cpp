// SPDX-License-Identifier: MIT
#include "core/memory/mmu.h"

#include <algorithm>

#include <vnpu/hw/page_table.h>

namespace vnpu::core {
namespace {

constexpr uint64_t permission_bits = VNPU_PTE_READ | VNPU_PTE_WRITE | VNPU_PTE_EXECUTE;

Walk failure(vnpu_fault_cause cause) {
    return {{}, cause};
}

uint64_t load_entry(const uint64_t* table, uint64_t index) {
    return __atomic_load_n(table + index, __ATOMIC_ACQUIRE);
}

bool is_valid_table(uint64_t entry) {
    return (entry & (permission_bits | VNPU_PTE_LARGE | VNPU_PTE_RESERVED)) == 0;
}

bool is_valid_leaf(uint64_t entry, unsigned level) {
    const bool large = (entry & VNPU_PTE_LARGE) != 0;
    const bool write_only = (entry & (VNPU_PTE_READ | VNPU_PTE_WRITE)) == VNPU_PTE_WRITE;
    const uint64_t page_size = uint64_t{1} << VNPU_LEVEL_SHIFT(level);
    return level == (large ? 1 : 0) && !write_only && (entry & VNPU_PTE_RESERVED) == 0 &&
           (entry & VNPU_PTE_ADDRESS) % page_size == 0;
}

}  // namespace

void Mmu::set_root(unsigned space, uint64_t entry) {
    spaces_[space].root = entry;
    ++spaces_[space].tenancy;
    invalidate(space);
}

// A slice that begins after the first store sees it. One that began before shows an old epoch.
void Mmu::invalidate(unsigned space) {
    spaces_[space].epoch = epoch_ + 1;
    ++epoch_;
}

void Mmu::invalidate_all() {
    for (unsigned space = 0; space < VNPU_SPACE_COUNT; ++space) {
        invalidate(space);
    }
}

bool Mmu::invalidating() const {
    const uint64_t epoch = epoch_;
    return std::any_of(users_.begin(), users_.end(),
                       [epoch](const std::atomic<uint64_t>* since) { return *since < epoch; });
}

Walk Mmu::walk(unsigned space, uint64_t address, uint64_t size) {
    uint64_t entry = spaces_[space].root;
    if (address >> VNPU_ADDRESS_BITS != 0 || (entry & VNPU_PTE_VALID) == 0) {
        return failure(VNPU_FAULT_UNMAPPED);
    }
    for (unsigned level = VNPU_TABLE_LEVELS - 1;; --level) {
        if (!is_valid_table(entry)) {
            return failure(VNPU_FAULT_BAD_PAGE_TABLE);
        }
        const Walk step = resolve(entry, 0, 0, VNPU_PAGE_SIZE);
        if (step.range.size == 0) {
            return step;
        }
        const auto* table = reinterpret_cast<const uint64_t*>(step.range.data);
        entry = load_entry(table, VNPU_TABLE_INDEX(address, level));
        if ((entry & VNPU_PTE_VALID) == 0) {
            return failure(VNPU_FAULT_UNMAPPED);
        }
        if (level == 0 || (entry & VNPU_PTE_LARGE) != 0) {
            return is_valid_leaf(entry, level) ? map_leaves(table, level, entry, address, size)
                                               : failure(VNPU_FAULT_BAD_PAGE_TABLE);
        }
    }
}

// A large page is taken whole, and small pages for as long as they are consecutive in their table.
Walk Mmu::map_leaves(const uint64_t* table, unsigned level, uint64_t entry, uint64_t address,
                     uint64_t size) {
    const uint64_t first = address - address % VNPU_PAGE_SIZE;
    if (level != 0) {
        const uint64_t offset = first % VNPU_LARGE_PAGE_SIZE;
        return resolve(entry, first, offset, VNPU_LARGE_PAGE_SIZE - offset);
    }
    const uint64_t wanted = address - first + std::min<uint64_t>(size, VNPU_LARGE_PAGE_SIZE);
    uint64_t length = VNPU_PAGE_SIZE;
    for (uint64_t index = VNPU_TABLE_INDEX(address, 0) + 1;
         index < VNPU_TABLE_ENTRIES && length < wanted && entry + length > entry &&
         load_entry(table, index) == entry + length;
         ++index) {
        length += VNPU_PAGE_SIZE;
    }
    return resolve(entry, first, 0, length);
}

// Finds a start of the `size` bytes that lie `offset` into the memory that `entry` points to.
Walk Mmu::resolve(uint64_t entry, uint64_t address, uint64_t offset, uint64_t size) {
    const uint64_t target = (entry & VNPU_PTE_ADDRESS) + offset;
    const uint64_t flags = entry & (permission_bits | VNPU_PTE_SYSTEM);
    if ((entry & VNPU_PTE_SYSTEM) == 0) {
        if (target >= vram_.size()) {
            return failure(VNPU_FAULT_BAD_PAGE_TABLE);
        }
        return {{address, std::min(size, vram_.size() - target), &vram_[target], flags}};
    }
    const Mapping mapping = system_.map(target, size, (entry & VNPU_PTE_WRITE) != 0);
    if (mapping.bytes.empty()) {
        return failure(mapping.interrupted ? VNPU_FAULT_NONE : VNPU_FAULT_DMA);
    }
    return {{address, mapping.bytes.size(), mapping.bytes.data(), flags}};
}

}  // namespace vnpu::core
