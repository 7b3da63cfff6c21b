// SPDX-License-Identifier: MIT
// Runs one dispatch at a time, handing its blocks to the tiles as they come free.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/engines/dispatch.h"
#include "core/engines/engine.h"
#include "core/engines/tile.h"

namespace vnpu::core {

class ComputeEngine final : public Engine {
public:
    explicit ComputeEngine(Fabric& fabric);

    uint64_t save_area_size() const;
    void run_tile(unsigned tile, Slice& slice) { tiles_[tile]->run(slice); }

    // For a debugger, while the pool is held.
    Tile& tile(unsigned index) { return *tiles_[index]; }
    const Dispatch& dispatch() const { return dispatch_; }

    // For the control core.
    void invalidate_code() { ++code_epoch_; }

    // The rest is for the tiles.
    std::optional<uint64_t> take_block();

    // A tile has worked for this long without progress.
    void note_tile_stall(uint64_t ns) { note_stall(ns / working_tiles_); }

    // A fault ends the dispatch. A record with no cause says where a stopped block was.
    void report(const vnpu_fault& fault);

    // The tile is done with the dispatch. The last to retire finishes it.
    void retire(unsigned tile, bool saved_block, Slice& slice);

private:
    bool begin(Slice& slice) override;
    bool load_dispatch();
    void conclude(Slice& slice);

    Dispatch dispatch_{};
    uint64_t code_epoch_ = 0;
    std::vector<std::unique_ptr<Tile>> tiles_;

    alignas(64) std::atomic<uint64_t> next_block_{0};
    std::atomic<unsigned> working_tiles_{0};
    std::atomic<uint64_t> saved_tiles_{0};
    std::mutex report_mutex_;
};

}  // namespace vnpu::core
