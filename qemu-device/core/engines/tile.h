// SPDX-License-Identifier: MIT
// A tile takes blocks from the compute engine until there are none, or it is told to stop.
#pragma once

#include <atomic>

#include <vnpu/hw/trace.h>

#include "core/engines/block.h"
#include "core/fabric.h"
#include "core/memory/tile_memory.h"

namespace vnpu::core {

class ComputeEngine;

class Tile {
public:
    Tile(Fabric& fabric, ComputeEngine& engine, Dispatch& dispatch, unsigned index);

    // The tile's part of a save area.
    static uint64_t save_size(const Surroundings& chip);

    // For the engine, as a dispatch starts.
    void assign(bool has_saved_block);

    void run(Slice& slice);

    // What it has done since assign(). For the engine, once the tile has retired.
    const vnpu_tile_trace& share() const { return share_; }

    // For a debugger, while the pool is held. The state is the last block's unless has_block().
    bool has_block() const { return assigned_ && holding_ >= Holding::block; }
    Block::State& block_state() { return block_.state(); }
    TileMemory& memory() { return memory_; }

private:
    enum class Holding : uint8_t { nothing, saved_block, block, faulted_block, shown_fault };
    enum class Outcome : uint8_t { more_to_do, retired };

    Outcome work(datapath::Datapath& datapath, Block::Usage& usage, uint64_t& blocks);
    Outcome report_fault();
    Outcome stop();
    bool move_block(Access direction);
    Outcome handle_failed_move();
    void refresh_caches();

    Fabric& fabric_;
    ComputeEngine& engine_;
    const Dispatch& dispatch_;
    const unsigned index_;
    TileMemory memory_;
    Tlb save_tlb_;
    Block block_;

    std::atomic<bool> assigned_{false};
    bool newly_assigned_ = false;
    Holding holding_ = Holding::nothing;
    uint64_t code_epoch_ = 0;
    uint64_t resting_until_ = 0;
    vnpu_tile_trace share_{};
};

}  // namespace vnpu::core
