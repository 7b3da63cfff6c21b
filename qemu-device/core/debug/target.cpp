// SPDX-License-Identifier: MIT
#include "core/debug/target.h"

#include <cstring>

#include <vnpu/hw/page_table.h>
#include <vnpu/hw/registers.h>

namespace vnpu::core {
namespace {

uint64_t tile_index(ThreadId thread) {
    return (thread - tile_thread(0, 0)) / VNPU_TILE_MAX_THREADS;
}

uint64_t index_in_block(ThreadId thread) {
    return (thread - tile_thread(0, 0)) % VNPU_TILE_MAX_THREADS;
}

std::string to_string(const Index3& index) {
    return "(" + std::to_string(index[0]) + "," + std::to_string(index[1]) + "," +
           std::to_string(index[2]) + ")";
}

}  // namespace

std::vector<ThreadId> DebugTarget::live_threads() const {
    std::vector<ThreadId> threads{control_thread};
    for (ThreadId thread = tile_thread(0, 0); hart(thread) != nullptr; ++thread) {
        if (activity(thread) != Activity::idle) {
            threads.push_back(thread);
        }
    }
    return threads;
}

cpu::Hart* DebugTarget::hart(ThreadId thread) const {
    if (thread == control_thread) {
        return &chip_.control().hart();
    }
    if (thread == no_thread || tile_index(thread) >= chip_.fabric().tiles) {
        return nullptr;
    }
    return &tile_of(thread).block_state().harts[index_in_block(thread)];
}

DebugTarget::Activity DebugTarget::activity(ThreadId thread) const {
    if (thread == control_thread) {
        const vnpu_core_state state = chip_.control().state();
        if (state == VNPU_CORE_OFF || state == VNPU_CORE_HALTED) {
            return Activity::idle;
        }
        return chip_.control().is_asleep() ? Activity::waiting : Activity::runnable;
    }
    Tile& tile = tile_of(thread);
    if (!tile.has_block() || index_in_block(thread) >= chip_.compute().dispatch().threads) {
        return Activity::idle;
    }
    switch (tile.block_state().threads[index_in_block(thread)]) {
    case Block::Thread::runnable:
        return Activity::runnable;
    case Block::Thread::at_barrier:
        return Activity::waiting;
    default:
        return Activity::idle;
    }
}

std::string DebugTarget::describe(ThreadId thread) const {
    if (thread == control_thread) {
        return "control core";
    }
    const std::string tile = "tile " + std::to_string(tile_index(thread));
    if (activity(thread) == Activity::idle) {
        return tile + ", exited";
    }
    const vnpu_command_dispatch& command = chip_.compute().dispatch().command;
    return tile + ", block " +
           to_string(unflatten(tile_of(thread).block_state().index, command.grid)) + ", thread " +
           to_string(unflatten(index_in_block(thread), command.block));
}

uint64_t DebugTarget::access(ThreadId thread, uint64_t address, std::span<std::byte> bytes,
                             Access direction) const {
    SystemMemory& system_memory = chip_.fabric().system_memory;
    system_memory.set_caller_is_owner(true);
    const Tlb::Open open(chip_.debug_tlb());
    uint64_t done = 0;
    while (done < bytes.size()) {
        const auto piece = translate(thread, address + done, bytes.size() - done, direction);
        if (piece.empty()) {
            break;
        }
        if (direction == Access::read) {
            std::memcpy(&bytes[done], piece.data(), piece.size());
        } else {
            std::memcpy(piece.data(), &bytes[done], piece.size());
        }
        done += piece.size();
    }
    system_memory.set_caller_is_owner(false);
    return done;
}

std::span<std::byte> DebugTarget::translate(ThreadId thread, uint64_t address, uint64_t size,
                                            Access direction) const {
    Tlb& tlb = chip_.debug_tlb();
    if (address >> VNPU_ADDRESS_BITS != 0) {
        if (thread == control_thread) {
            tlb.select(VNPU_FW_SPACE);
            return tlb.translate(address - VNPU_SPACE0_WINDOW, size, direction);
        }
        return activity(thread) == Activity::idle
                   ? std::span<std::byte>()
                   : tile_of(thread).memory().translate(address, size, direction == Access::write);
    }

    std::byte* sram = chip_.fabric().sram_range(address, size);
    if (sram == nullptr || thread != control_thread) {
        tlb.select(chip_.compute().dispatch().space);
        if (const auto bytes = tlb.translate(address, size, direction); !bytes.empty()) {
            return bytes;
        }
    }
    return {sram, sram == nullptr ? 0 : size};
}

Tile& DebugTarget::tile_of(ThreadId thread) const {
    return chip_.compute().tile(tile_index(thread));
}

}  // namespace vnpu::core
