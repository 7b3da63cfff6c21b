// SPDX-License-Identifier: MIT
// The address spaces and the page-table walker, which all cores share. Each core caches what it
// learns in a Tlb of its own.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <vector>

#include <vnpu/hw/fault.h>
#include <vnpu/hw/registers.h>

#include "core/atomics.h"
#include "core/memory/range_map.h"
#include "core/memory/system_memory.h"

namespace vnpu::core {

struct Walk {
    Range range;  // with the entry's VNPU_PTE_* flags; empty on failure
    vnpu_fault_cause cause = VNPU_FAULT_NONE;  // NONE with an empty range: interrupted, try again
};

class Mmu {
public:
    Mmu(std::span<std::byte> vram, SystemMemory& system) : vram_(vram), system_(system) {}

    // For the owner.
    uint64_t root(unsigned space) const { return spaces_[space].root; }
    void set_root(unsigned space, uint64_t entry);
    void invalidate(unsigned space);
    void invalidate_all();
    bool invalidating() const;

    // The mapping that holds `address`, and up to `size` bytes of those that continue it.
    Walk walk(unsigned space, uint64_t address, uint64_t size);

    // Changes when the space gets a new root, and so a new owner.
    uint64_t tenancy(unsigned space) const { return spaces_[space].tenancy; }

    Countdown& dma_failures() { return dma_failures_; }

private:
    friend class Tlb;

    struct Space {
        std::atomic<uint64_t> root{0};
        std::atomic<uint64_t> tenancy{0};
        std::atomic<uint64_t> epoch{0};  // of its last invalidation
    };

    Walk resolve(uint64_t entry, uint64_t address, uint64_t offset, uint64_t size);
    Walk map_leaves(const uint64_t* table, unsigned level, uint64_t entry, uint64_t address,
                    uint64_t size);

    const std::span<std::byte> vram_;
    SystemMemory& system_;
    std::array<Space, VNPU_SPACE_COUNT> spaces_;
    Countdown dma_failures_;

    std::atomic<uint64_t> epoch_{0};  // counts invalidations
    // For each Tlb, the epoch at which its current slice began, or `never` between slices.
    std::vector<const std::atomic<uint64_t>*> users_;
};

}  // namespace vnpu::core
