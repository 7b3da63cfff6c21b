// SPDX-License-Identifier: MIT
#include "core/memory/tile_memory.h"

#include <algorithm>
#include <cstring>

#include <vnpu/hw/page_table.h>

namespace vnpu::core {

TileMemory::TileMemory(Fabric& fabric, Dispatch& dispatch)
    : mmu_(fabric.mmu),
      dispatch_(dispatch),
      tlb_(fabric.mmu),
      scratchpad_(fabric.scratchpad_size()) {}

void TileMemory::prepare() {
    const uint64_t tenancy = mmu_.tenancy(dispatch_.space);
    if (dispatch_.space != last_space_ || tenancy != last_tenancy_) {
        std::memset(scratchpad(), 0, dirty_bytes_);
        dirty_bytes_ = 0;
        last_space_ = dispatch_.space;
        last_tenancy_ = tenancy;
    }
    dirty_bytes_ = std::max(dirty_bytes_, dispatch_.scratchpad_used());
}

cpu::Window TileMemory::map(uint64_t address, uint64_t size, Access access) {
    if (address >> VNPU_ADDRESS_BITS != 0) {
        return map_local(address, access);
    }
    if (const Range* range = tlb_.find(address, size, access)) {
        return {range->first, range->size, range->data};
    }
    failure_ = tlb_.failure();
    return {};
}

std::span<std::byte> TileMemory::translate(uint64_t address, uint64_t size, bool write) {
    const cpu::Window window = map(address, size, write ? Access::write : Access::read);
    if (window.size == 0) {
        return {};
    }
    const uint64_t offset = address - window.base;
    return {window.data + offset, std::min(size, window.size - offset)};
}

cpu::Window TileMemory::map_local(uint64_t address, Access access) {
    const vnpu_command_dispatch& command = dispatch_.command;
    cpu::Window window;
    bool writable = true;
    vnpu_fault_cause cause = VNPU_FAULT_UNMAPPED;

    switch (address >> VNPU_ADDRESS_BITS << VNPU_ADDRESS_BITS) {
    case VNPU_TILE_SHARED_BASE:
        window = {VNPU_TILE_SHARED_BASE, command.shared_size, scratchpad()};
        break;
    case VNPU_TILE_STACKS_BASE:
        if (const uint64_t thread = (address - VNPU_TILE_STACKS_BASE) / VNPU_TILE_STACK_STRIDE;
            thread < dispatch_.threads) {
            window = {VNPU_TILE_STACK_TOP(thread) - command.stack_size, command.stack_size,
                      scratchpad() + dispatch_.stack_offset(thread)};
            // The lower half of the gap is more likely an overrun of the stack beneath it.
            if (address % VNPU_TILE_STACK_STRIDE >= VNPU_TILE_STACK_STRIDE / 2) {
                cause = VNPU_FAULT_STACK_OVERFLOW;
            }
        }
        break;
    case VNPU_TILE_ARGUMENTS_BASE:
        window = {VNPU_TILE_ARGUMENTS_BASE, dispatch_.arguments_size(), dispatch_.arguments.data()};
        writable = false;
        break;
    case VNPU_TILE_CONSTANTS_BASE:
        window = {VNPU_TILE_CONSTANTS_BASE, dispatch_.constants.size(), dispatch_.constants.data()};
        writable = false;
        break;
    default:
        break;
    }

    if (address - window.base < window.size) {
        if (access == Access::read || (access == Access::write && writable)) {
            return window;
        }
        cause = VNPU_FAULT_PERMISSION;
    }
    failure_ = {cause, access, address};
    return {};
}

}  // namespace vnpu::core
