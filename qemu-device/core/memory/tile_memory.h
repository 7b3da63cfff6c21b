// SPDX-License-Identifier: MIT
// What a tile's threads can address: local memory, and below it the dispatch's address space.
#pragma once

#include "core/engines/dispatch.h"
#include "core/fabric.h"
#include "core/memory/tlb.h"
#include "cpu/interpreter.h"

namespace vnpu::core {

class TileMemory {
public:
    TileMemory(Fabric& fabric, Dispatch& dispatch);

    // Before a dispatch. Clears the scratchpad if another context used it last.
    void prepare();

    cpu::Window map(uint64_t address, uint64_t size, Access access);
    // As datapath::Memory::translate().
    std::span<std::byte> translate(uint64_t address, uint64_t size, bool write);
    const AccessFailure& failure() const { return failure_; }

    Tlb& tlb() { return tlb_; }
    std::byte* scratchpad() const { return scratchpad_.data(); }

private:
    cpu::Window map_local(uint64_t address, Access access);

    const Mmu& mmu_;
    Dispatch& dispatch_;
    Tlb tlb_;
    AccessFailure failure_;

    LocalMemory scratchpad_;
    uint64_t dirty_bytes_ = 0;
    unsigned last_space_ = 0;
    uint64_t last_tenancy_ = 0;
};

}  // namespace vnpu::core
