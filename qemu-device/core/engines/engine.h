// SPDX-License-Identifier: MIT
// What the compute and copy engines have in common: the firmware starts a task, may stop it, and
// gets an event when the engine is no longer busy.
#pragma once

#include <atomic>
#include <cstring>

#include <vnpu/hw/control_core.h>

#include "core/fabric.h"

namespace vnpu::core {

class Engine {
public:
    virtual ~Engine() = default;

    // For the control core. False if the request is invalid and was ignored.
    bool start(uint64_t task_address, Slice& slice);
    bool stop(uint64_t urgency, Slice& slice);
    vnpu_engine_state state() const { return state_; }
    uint64_t take_stall() { return stall_.exchange(0, std::memory_order_relaxed); }

    // For its workers.
    void note_progress() { stall_.store(VNPU_STALL_PROGRESS, std::memory_order_relaxed); }
    vnpu_engine_stop urgency() const { return urgency_.load(std::memory_order_relaxed); }

protected:
    Engine(Fabric& fabric, vnpu_engine id) : fabric_(fabric), id_(id) {}

    // Reads the task's command and wakes the engine's workers. False if the command is invalid.
    virtual bool begin(Slice& slice) = 0;

    template <typename Command>
    bool read_command(Command& command) const {
        const std::byte* bytes = fabric_.sram_range(task_.command, sizeof(command));
        if (bytes != nullptr) {
            std::memcpy(&command, bytes, sizeof(command));
        }
        return bytes != nullptr;
    }

    // Before finish(), if the task is traced: adds a tile's share of this run.
    bool is_traced() const { return trace_in_sram_ != nullptr; }
    void trace_tile(unsigned tile, const vnpu_tile_trace& share);

    void note_stall(uint64_t ns) { stall_.fetch_add(ns, std::memory_order_relaxed); }
    void raise_urgency(vnpu_engine_stop urgency);

    // Hands `task_` back. The next task may start at once, so the caller is done with the engine.
    void finish(vnpu_engine_state state, Slice& slice);

    Fabric& fabric_;
    vnpu_engine_task task_{};
    TaskSet workers_ = 0;  // the pool's tasks that work on it

private:
    void trace_run();

    const vnpu_engine id_;
    std::byte* task_in_sram_ = nullptr;
    std::byte* trace_in_sram_ = nullptr;
    vnpu_engine_trace trace_{};
    uint64_t start_time_ = 0;  // of a traced run
    std::atomic<vnpu_engine_state> state_{VNPU_ENGINE_DONE};
    std::atomic<vnpu_engine_stop> urgency_{VNPU_STOP_NONE};
    alignas(64) std::atomic<uint64_t> stall_{0};  // as VNPU_LOCAL_ENGINE_STALL
};

}  // namespace vnpu::core
