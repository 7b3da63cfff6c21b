// SPDX-License-Identifier: MIT
// One core's way into one address space at a time.
#pragma once

#include <span>

#include "core/memory/mmu.h"
#include "cpu/interpreter.h"

namespace vnpu::core {

using cpu::Access;

// Why the last access failed.
struct AccessFailure {
    vnpu_fault_cause cause = VNPU_FAULT_NONE;
    Access access = Access::read;
    uint64_t address = 0;

    // Not a fault: the owner needs the workers. End the slice, and repeat the access in the next.
    bool interrupted() const { return cause == VNPU_FAULT_NONE; }

    vnpu_fault record() const;
};

class Tlb {
public:
    explicit Tlb(Mmu& mmu);

    // Pointers from a Tlb may be used only while it is open. An invalidation waits for it to close.
    class Open {
    public:
        explicit Open(Tlb& tlb) : tlb_(tlb) { tlb_.open_since_ = tlb_.mmu_.epoch_.load(); }
        ~Open() { tlb_.open_since_.store(never, std::memory_order_release); }
        Open(const Open&) = delete;
        Open& operator=(const Open&) = delete;

    private:
        Tlb& tlb_;
    };

    // Call after opening. Returns true if earlier pointers are no longer valid.
    bool select(unsigned space);

    bool delays_invalidation() const {
        return open_since_.load(std::memory_order_relaxed) !=
               mmu_.epoch_.load(std::memory_order_relaxed);
    }

    // A host-contiguous range around `address`, reaching towards `size` bytes from it. Null on
    // failure, and valid until the next call.
    const Range* find(uint64_t address, uint64_t size, Access access);

    // The host-contiguous start of [address, address + size). Empty on failure.
    std::span<std::byte> translate(uint64_t address, uint64_t size, Access access);

    // These may fail part of the way through.
    bool read(uint64_t address, void* destination, uint64_t size);
    bool write(uint64_t address, const void* source, uint64_t size);

    const AccessFailure& failure() const { return failure_; }

private:
    const Range* fail(vnpu_fault_cause cause, uint64_t address, Access access);
    const Range* extend(const Range* range, uint64_t address, uint64_t size);

    Mmu& mmu_;
    std::atomic<uint64_t> open_since_{never};
    unsigned space_ = 0;
    uint64_t space_epoch_ = 0;
    RangeMap ranges_;
    AccessFailure failure_;
};

}  // namespace vnpu::core
