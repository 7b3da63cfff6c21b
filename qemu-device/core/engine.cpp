// SPDX-License-Identifier: MIT
#include "core/engine.h"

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
    state_.store(VNPU_ENGINE_BUSY, std::memory_order_relaxed);
    fabric_.host.trace(VNPU_TRACE_ENGINE_START, id_, task_.space);

    if (task_.space >= VNPU_SPACE_COUNT || !begin(slice)) {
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

void Engine::finish(vnpu_engine_state state, Slice& slice) {
    task_.stop_time = fabric_.host.now();
    std::memcpy(task_in_sram_, &task_, sizeof(task_));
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
