// SPDX-License-Identifier: MIT
#include "core/engines/compute_engine.h"

#include <algorithm>
#include <bit>

#include <vnpu/hw/command_checks.h>

namespace vnpu::core {
namespace {

uint64_t low_bits(uint64_t count) {
    return (uint64_t{1} << count) - 1;
}

}  // namespace

ComputeEngine::ComputeEngine(Fabric& fabric) : Engine(fabric, VNPU_ENGINE_COMPUTE) {
    for (unsigned index = 0; index < fabric.tiles; ++index) {
        tiles_.push_back(std::make_unique<Tile>(fabric, *this, dispatch_, index));
    }
}

uint64_t ComputeEngine::save_area_size() const {
    return VNPU_SAVE_AREA_FIRMWARE_SIZE + tiles_.size() * Tile::save_size(fabric_);
}

bool ComputeEngine::load_dispatch() {
    vnpu_command_dispatch command{};
    if (!read_command(command) || command.header.type != VNPU_COMMAND_DISPATCH ||
        vnpu_check_dispatch(&command, fabric_.scratchpad_size()) != 0) {
        return false;
    }
    dispatch_.command = command;
    const std::byte* arguments =
        fabric_.sram_range(task_.command + sizeof(command), dispatch_.arguments_size());
    const std::byte* constants = fabric_.sram_range(task_.constants, dispatch_.constants.size());
    if (arguments == nullptr || constants == nullptr) {
        return false;
    }
    std::memcpy(dispatch_.arguments.data(), arguments, dispatch_.arguments_size());
    std::memcpy(dispatch_.constants.data(), constants, dispatch_.constants.size());
    dispatch_.space = task_.space;
    dispatch_.threads = command.block[0] * command.block[1] * command.block[2];
    dispatch_.blocks = vnpu_volume(command.grid[0], command.grid[1], command.grid[2]);
    dispatch_.save_address = task_.save_address;
    dispatch_.code_epoch = code_epoch_;
    return true;
}

bool ComputeEngine::begin(Slice& slice) {
    if (!load_dispatch() || task_.progress > dispatch_.blocks ||
        (task_.saved_tiles & ~low_bits(tiles_.size())) != 0) {
        return false;
    }
    if (task_.progress == 0) {
        task_.fault = {};
        fabric_.counters.add(VNPU_COUNTER_DISPATCHES, 1);
    }
    const uint64_t needed = std::min<uint64_t>(dispatch_.blocks - task_.progress, tiles_.size());
    const uint64_t saved = task_.saved_tiles;
    const uint64_t chosen = low_bits(needed) | saved;
    next_block_.store(task_.progress, std::memory_order_relaxed);
    saved_tiles_.store(0, std::memory_order_relaxed);
    working_tiles_.store(std::popcount(chosen), std::memory_order_relaxed);
    workers_ = chosen << first_tile_task;

    fabric_.run_control.note_dispatch();

    if (chosen == 0) {
        conclude(slice);
    }
    for (uint64_t left = chosen; left != 0; left &= left - 1) {
        const int tile = std::countr_zero(left);
        tiles_[tile]->assign((saved >> tile & 1) != 0);
    }
    slice.woken |= workers_;
    return true;
}

std::optional<uint64_t> ComputeEngine::take_block() {
    if (urgency() != VNPU_STOP_NONE) {
        return std::nullopt;
    }
    const uint64_t block = next_block_.fetch_add(1, std::memory_order_relaxed);
    return block < dispatch_.blocks ? std::optional(block) : std::nullopt;
}

void ComputeEngine::report(const vnpu_fault& fault) {
    const std::lock_guard lock(report_mutex_);
    if (task_.fault.cause == VNPU_FAULT_NONE) {
        task_.fault = fault;
    }
    if (fault.cause != VNPU_FAULT_NONE) {
        raise_urgency(VNPU_STOP_ABORT);
    }
}

void ComputeEngine::retire(unsigned tile, bool saved_block, Slice& slice) {
    if (saved_block) {
        saved_tiles_ |= uint64_t{1} << tile;
    }
    if (--working_tiles_ == 0) {
        conclude(slice);
    }
}

void ComputeEngine::conclude(Slice& slice) {
    task_.progress = std::min(next_block_.load(), dispatch_.blocks);
    task_.saved_tiles = saved_tiles_;
    task_.fault.unit = VNPU_UNIT_TILE;
    task_.fault.entry = dispatch_.command.entry;
    if (is_traced()) {
        for (uint64_t left = workers_ >> first_tile_task; left != 0; left &= left - 1) {
            const int tile = std::countr_zero(left);
            trace_tile(tile, tiles_[tile]->share());
        }
    }

    if (task_.fault.cause != VNPU_FAULT_NONE) {
        finish(VNPU_ENGINE_FAULTED, slice);
    } else if (urgency() == VNPU_STOP_ABORT) {
        finish(VNPU_ENGINE_ABORTED, slice);
    } else if (task_.progress < dispatch_.blocks || task_.saved_tiles != 0) {
        finish(VNPU_ENGINE_PAUSED, slice);
    } else {
        finish(VNPU_ENGINE_DONE, slice);
    }
}

}  // namespace vnpu::core
