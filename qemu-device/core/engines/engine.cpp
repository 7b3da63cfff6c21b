// SPDX-License-Identifier: MIT
#include "core/engines/engine.h"

#include <algorithm>

namespace vnpu::core {

bool Engine::start(uint64_t task_address, Slice& slice) {
    std::byte* task = fabric_.sram_range(task_address, sizeof(task_));
    if (task == nullptr || state_ == VNPU_ENGINE_BUSY) {
        return false;
    }
    task_in_sram_ = task;
    std::memcpy(&task_, task, sizeof(task_));
    task_.fault.cause = VNPU_FAULT_NONE;
    urgency_.store(VNPU_STOP_NONE, std::memory_order_relaxed);
    stall_.store(0, std::memory_order_relaxed);
    state_.store(VNPU_ENGINE_BUSY, std::memory_order_relaxed);
    fabric_.host.trace(VNPU_TRACE_ENGINE_START, id_, task_.space);

    trace_in_sram_ = task_.trace != 0 ? fabric_.sram_range(task_.trace, sizeof(trace_)) : nullptr;
    if (is_traced()) {
        std::memcpy(&trace_, trace_in_sram_, sizeof(trace_));
        start_time_ = fabric_.host.now();
    }
    if (task_.space >= VNPU_SPACE_COUNT || (task_.trace != 0 && !is_traced()) || !begin(slice)) {
        task_.fault = {.cause = VNPU_FAULT_BAD_STATE};
        finish(VNPU_ENGINE_FAULTED, slice);
    }
    return true;
}

bool Engine::stop(uint64_t urgency, Slice& slice) {
    if (urgency > VNPU_STOP_ABORT) {
        return false;
    }
    if (state_ == VNPU_ENGINE_BUSY) {
        raise_urgency(static_cast<vnpu_engine_stop>(urgency));
        slice.woken |= workers_;  // a throttled tile may be resting
    }
    return true;
}

void Engine::raise_urgency(vnpu_engine_stop urgency) {
    vnpu_engine_stop current = urgency_;
    while (current < urgency && !urgency_.compare_exchange_weak(current, urgency)) {
    }
}

void Engine::trace_tile(unsigned tile, const vnpu_tile_trace& share) {
    while (trace_.command.tiles <= tile) {
        trace_.tiles[trace_.command.tiles++] = {};
    }
    vnpu_tile_trace& total = trace_.tiles[tile];
    if (total.blocks == 0 && share.blocks == 0) {
        return;
    }
    // A worker may have read the clock for the tile's slice just before the task started.
    const uint64_t early = start_time_ - std::min(start_time_, share.start_time);
    if (total.blocks == 0) {
        total.start_time = share.start_time + early;
    }
    total.end_time = share.end_time;
    total.busy_ns += share.busy_ns - early;
    total.blocks += share.blocks;
    total.instructions += share.instructions;
    total.tensor_operations += share.tensor_operations;
    total.tensor_bytes += share.tensor_bytes;
}

void Engine::trace_run() {
    vnpu_command_trace_record& record = trace_.command;
    if (record.runs++ == 0) {
        record.start_time = start_time_;
    }
    record.end_time = task_.stop_time;
    record.engine_ns += task_.stop_time - start_time_;
    record.progress = task_.progress;
    std::memcpy(trace_in_sram_, &trace_, sizeof(trace_));
}

void Engine::finish(vnpu_engine_state state, Slice& slice) {
    task_.stop_time = fabric_.host.now();
    std::memcpy(task_in_sram_, &task_, sizeof(task_));
    if (is_traced()) {
        trace_run();
    }
    if (state == VNPU_ENGINE_FAULTED) {
        fabric_.host.trace(VNPU_TRACE_FAULT, task_.fault.cause, task_.fault.address);
    } else if (state == VNPU_ENGINE_PAUSED) {
        fabric_.counters.add(VNPU_COUNTER_PREEMPTIONS, 1);
    }
    fabric_.host.trace(VNPU_TRACE_ENGINE_STOP, id_, state);
    state_.store(state, std::memory_order_release);
    fabric_.events.raise(id_ == VNPU_ENGINE_COMPUTE ? VNPU_EVENT_COMPUTE : VNPU_EVENT_COPY);
    slice.wake(control_task);
}

}  // namespace vnpu::core
