// SPDX-License-Identifier: MIT
// Moves queues between the firmware and the engines, and confines a fault to its address space.
#pragma once

#include "arbiter.h"
#include "queue.h"

namespace vnpu::firmware {

class Scheduler {
public:
    void init(uint64_t time_slice_ns);

    // Null unless the queue exists.
    Queue* find(uint64_t id);

    vnpu_fw_status create(const vnpu_fw_create_queue& request, uint64_t now);

    // Each returns true once no engine runs the queue's work. Until then, call it again after the
    // next event.
    bool kill(Queue& queue, vnpu_fault_cause cause, uint64_t now);
    bool evict(Queue& queue, vnpu_engine_stop urgency, uint64_t now);

    void take_doorbells();
    void collect(vnpu_engine engine, uint64_t now);

    // Gives a few ready queues a turn, and each engine work. Returns when to call again.
    uint64_t run(uint64_t now);

    bool has_ready_queues() const { return ready_.first() != nullptr; }

private:
    void make_ready(Queue& queue);
    void give_turn(Queue& queue, uint64_t now);
    void fail_space(uint32_t space, const vnpu_fault& fault, uint64_t now);
    void blame(Queue& queue, vnpu_fault_cause cause, uint64_t now);
    Arbiter* arbiter_running(const Queue& queue);

    Arbiter arbiters_[VNPU_ENGINE_COUNT];
    QueueList ready_;  // for the firmware
    Queue queues_[VNPU_QUEUE_COUNT];
};

}  // namespace vnpu::firmware
