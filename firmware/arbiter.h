// SPDX-License-Identifier: MIT
// Shares one engine among the queues that want it.
//
// Each queue has a virtual time, which advances as it uses the engine, and more slowly the higher
// its priority. The one that is furthest behind goes next, and keeps the engine for a time slice
// unless one of higher priority is behind it. Strict priorities would be simpler, but would let one
// process starve all the others.
#pragma once

#include "queue.h"

namespace vnpu::firmware {

class Arbiter {
public:
    void init(vnpu_engine engine, uint64_t time_slice_ns);

    void enqueue(Queue& queue);
    Queue* running() const { return running_; }
    void stop(vnpu_engine_stop urgency, uint64_t now);

    // Starts a task if the engine is free, or preempts the running one if its turn is over. Returns
    // when to call again.
    uint64_t schedule(uint64_t now);

    // Frees the engine once it has stopped. Returns the queue that had it, or null.
    Queue* collect(vnpu_engine_state& state);

private:
    Queue* furthest_behind() const;
    bool should_yield(const Queue& holder, const Queue& rival, uint64_t now) const;
    void start(Queue& queue, uint64_t now);
    void charge(uint64_t until);

    vnpu_engine engine_;
    uint64_t time_slice_;
    QueueList waiting_;
    Queue* running_;
    Queue* holder_;  // of the current time slice; it may be between two commands
    uint64_t slice_end_;
    uint64_t charged_until_;
    int64_t virtual_now_;
    vnpu_engine_stop urgency_;
    uint64_t stop_requested_at_;
};

}  // namespace vnpu::firmware
