// SPDX-License-Identifier: MIT
#include "core/engines/tile.h"

#include <algorithm>
#include <utility>

#include <vnpu/hw/page_table.h>
#include <vnpu/hw/registers.h>

#include "core/engines/compute_engine.h"

namespace vnpu::core {
namespace {

// In instructions: a few hundred microseconds.
constexpr int64_t slice_budget = 100'000;
constexpr int64_t thread_start_cost = 20;

// A slice that seems longer has spent the rest waiting for a busy host, which is not a hang.
constexpr uint64_t longest_slice_ns = 2'000'000;

constexpr uint64_t saved_state_size =
    (sizeof(Block::State) + VNPU_PAGE_SIZE - 1) / VNPU_PAGE_SIZE * VNPU_PAGE_SIZE;

}  // namespace

Tile::Tile(Fabric& fabric, ComputeEngine& engine, Dispatch& dispatch, unsigned index)
    : fabric_(fabric),
      engine_(engine),
      dispatch_(dispatch),
      index_(index),
      memory_(fabric, dispatch),
      save_tlb_(fabric.mmu),
      block_(fabric, dispatch, memory_, index) {}

uint64_t Tile::save_size(const Surroundings& chip) {
    return saved_state_size + chip.scratchpad_size();
}

void Tile::assign(bool has_saved_block) {
    holding_ = has_saved_block ? Holding::saved_block : Holding::nothing;
    newly_assigned_ = true;
    assigned_.store(true, std::memory_order_release);
}

void Tile::run(Slice& slice) {
    if (!assigned_.load(std::memory_order_acquire)) {
        return;
    }
    const unsigned task = first_tile_task + index_;
    if (slice.start_time < resting_until_ && engine_.urgency() < VNPU_STOP_SAVE) {
        fabric_.pool.wake_at(task, resting_until_);
        return;
    }

    if (newly_assigned_) {
        share_ = {.start_time = slice.start_time};
    }
    Block::Usage usage;
    uint64_t blocks = 0;
    const Outcome outcome = work(*fabric_.datapaths[slice.worker], usage, blocks);

    const uint64_t now = fabric_.host.now();
    const uint64_t busy_ns = now - slice.start_time;
    const uint64_t rest_ns = fabric_.thermal.rest_after(busy_ns);
    resting_until_ = rest_ns == 0 ? 0 : std::max(now, resting_until_) + rest_ns;
    fabric_.thermal.add_busy_time(busy_ns);
    fabric_.counters.add(VNPU_COUNTER_TILE_BUSY_NS, busy_ns);
    fabric_.counters.add(VNPU_COUNTER_BLOCKS, blocks);
    fabric_.counters.add(VNPU_COUNTER_TILE_INSTRUCTIONS, usage.instructions);
    fabric_.counters.add(VNPU_COUNTER_TENSOR_OPERATIONS, usage.tensor_operations);
    fabric_.counters.add(VNPU_COUNTER_TENSOR_BYTES, usage.tensor_bytes);
    share_.end_time = now;
    share_.busy_ns += busy_ns;
    share_.blocks += blocks;
    share_.instructions += usage.instructions;
    share_.tensor_operations += usage.tensor_operations;
    share_.tensor_bytes += usage.tensor_bytes;
    if (block_.take_progress()) {
        engine_.note_progress();
    } else {
        engine_.note_tile_stall(std::min(busy_ns, longest_slice_ns));
    }

    if (outcome == Outcome::more_to_do) {
        slice.wake(task);
        return;
    }
    assigned_.store(false, std::memory_order_relaxed);
    engine_.retire(index_, holding_ == Holding::saved_block, slice);
}

Tile::Outcome Tile::work(datapath::Datapath& datapath, Block::Usage& usage, uint64_t& blocks) {
    const Tlb::Open open(memory_.tlb());
    refresh_caches();

    if (holding_ > Holding::block) {
        return report_fault();
    }
    if (holding_ == Holding::block) {
        block_.note_slice();
    }
    int64_t budget = slice_budget;
    do {
        if (engine_.urgency() >= VNPU_STOP_SAVE) {
            return stop();
        }
        if (holding_ == Holding::saved_block) {
            if (!move_block(Access::read)) {
                return handle_failed_move();
            }
            if (!block_.resume()) {
                engine_.report({.cause = VNPU_FAULT_BAD_STATE});
                return Outcome::retired;
            }
            block_.note_slice();
        } else if (holding_ == Holding::nothing) {
            const std::optional<uint64_t> next = engine_.take_block();
            if (!next) {
                return Outcome::retired;
            }
            block_.start(*next);
            budget -= thread_start_cost * dispatch_.threads;
            ++blocks;
        }
        holding_ = Holding::block;

        switch (block_.step(datapath, budget, usage)) {
        case Block::Step::running:
            break;
        case Block::Step::finished:
            holding_ = Holding::nothing;
            break;
        case Block::Step::interrupted:
            return Outcome::more_to_do;
        case Block::Step::faulted:
            holding_ = Holding::faulted_block;
            return report_fault();
        }
    } while (budget > 0 && !fabric_.pool.wants_worker() && !memory_.tlb().delays_invalidation());
    return Outcome::more_to_do;
}

// A debugger sees the block before the fault ends it.
Tile::Outcome Tile::report_fault() {
    RunControl& debugger = fabric_.run_control;
    if (debugger.attached() && engine_.urgency() != VNPU_STOP_ABORT) {
        if (holding_ == Holding::faulted_block) {
            if (debugger.show_fault(block_.thread_id())) {
                holding_ = Holding::shown_fault;
            }
            return Outcome::more_to_do;
        }
        if (!debugger.lets_run(block_.thread_id())) {
            return Outcome::more_to_do;
        }
    }
    engine_.report(block_.report());
    return Outcome::retired;
}

void Tile::refresh_caches() {
    const bool remapped = memory_.tlb().select(dispatch_.space);
    if (remapped || code_epoch_ != dispatch_.code_epoch) {
        code_epoch_ = dispatch_.code_epoch;
        block_.interpreter().forget_code();
    }
    if (std::exchange(newly_assigned_, false)) {
        memory_.prepare();
        block_.interpreter().forget_windows();
    }
}

Tile::Outcome Tile::stop() {
    if (holding_ != Holding::block) {
        return Outcome::retired;
    }
    if (engine_.urgency() == VNPU_STOP_SAVE) {
        if (!move_block(Access::write)) {
            return handle_failed_move();
        }
        holding_ = Holding::saved_block;
    }
    engine_.report(block_.report());
    return Outcome::retired;
}

// Writes the block to the tile's part of the save area, or reads it from there.
bool Tile::move_block(Access direction) {
    const Tlb::Open open(save_tlb_);
    save_tlb_.select(VNPU_FW_SPACE);
    const uint64_t base =
        dispatch_.save_address + VNPU_SAVE_AREA_FIRMWARE_SIZE + index_ * save_size(fabric_);
    const auto move = [&](uint64_t offset, void* data, uint64_t size) {
        return direction == Access::write ? save_tlb_.write(base + offset, data, size)
                                          : save_tlb_.read(base + offset, data, size);
    };
    return move(0, &block_.state(), block_.state_size()) &&
           move(saved_state_size, memory_.scratchpad(), dispatch_.scratchpad_used());
}

Tile::Outcome Tile::handle_failed_move() {
    if (save_tlb_.failure().interrupted()) {
        return Outcome::more_to_do;
    }
    engine_.report({.cause = VNPU_FAULT_BAD_STATE});
    return Outcome::retired;
}

}  // namespace vnpu::core
