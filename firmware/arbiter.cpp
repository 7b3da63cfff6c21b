// SPDX-License-Identifier: MIT
#include "arbiter.h"

#include "hardware.h"

namespace vnpu::firmware {
namespace {

// How long blocks get to end by themselves before their state is saved.
constexpr uint64_t drain_time_ns = 250'000;

constexpr uint64_t contended_check_ns = 250'000;
constexpr uint64_t uncontended_check_ns = 10'000'000;

constexpr int64_t to_virtual_time(uint64_t ns, uint32_t priority) {
    return static_cast<int64_t>(ns << 3 * (VNPU_FW_PRIORITY_HIGH - priority));
}

}  // namespace

void Arbiter::init(vnpu_engine engine, uint64_t time_slice_ns) {
    engine_ = engine;
    time_slice_ = time_slice_ns;
}

// Sleeping earns a queue a small head start, and no more.
void Arbiter::enqueue(Queue& queue) {
    const int64_t earliest = virtual_now_ - to_virtual_time(time_slice_, VNPU_FW_PRIORITY_NORMAL);
    queue.virtual_time[engine_] = max(queue.virtual_time[engine_], earliest);
    waiting_.append(queue);
}

void Arbiter::stop(vnpu_engine_stop urgency, uint64_t now) {
    if (urgency > urgency_) {
        urgency_ = urgency;
        stop_requested_at_ = now;
        write_register(VNPU_LOCAL_ENGINE_STOP(engine_), urgency);
    }
}

uint64_t Arbiter::schedule(uint64_t now) {
    Queue* rival = furthest_behind();
    if (running_ == nullptr) {
        if (rival == nullptr) {
            return never;
        }
        const bool holder_goes_on = holder_ != nullptr && holder_->list == &waiting_ &&
                                    !should_yield(*holder_, *rival, now);
        start(holder_goes_on ? *holder_ : *rival, now);
    } else if (read_register(VNPU_LOCAL_ENGINE_STATE(engine_)) == VNPU_ENGINE_BUSY) {
        charge(now);
        running_->note_stall(read_register(VNPU_LOCAL_ENGINE_STALL(engine_)));
        if (urgency_ == VNPU_STOP_NONE && rival != nullptr &&
            should_yield(*running_, *rival, now)) {
            stop(VNPU_STOP_DRAIN, now);
        } else if (urgency_ == VNPU_STOP_DRAIN && now >= stop_requested_at_ + drain_time_ns) {
            stop(VNPU_STOP_SAVE, now);
        }
    }
    const bool contended = waiting_.first() != nullptr || urgency_ == VNPU_STOP_DRAIN;
    return now + (contended ? contended_check_ns : uncontended_check_ns);
}

Queue* Arbiter::collect(vnpu_engine_state& state) {
    state = static_cast<vnpu_engine_state>(read_register(VNPU_LOCAL_ENGINE_STATE(engine_)));
    Queue* queue = running_;
    if (queue == nullptr || state == VNPU_ENGINE_BUSY) {
        return nullptr;
    }
    // The engine's own time, so that a slow firmware costs the job nothing.
    charge(queue->task().stop_time);
    if (state != VNPU_ENGINE_DONE) {
        queue->note_stall(read_register(VNPU_LOCAL_ENGINE_STALL(engine_)));
    }
    running_ = nullptr;
    urgency_ = VNPU_STOP_NONE;
    return queue;
}

Queue* Arbiter::furthest_behind() const {
    Queue* best = waiting_.first();
    for (Queue* each = best; each != nullptr; each = each->next) {
        if (each->virtual_time[engine_] < best->virtual_time[engine_]) {
            best = each;
        }
    }
    return best;
}

bool Arbiter::should_yield(const Queue& holder, const Queue& rival, uint64_t now) const {
    return rival.virtual_time[engine_] < holder.virtual_time[engine_] &&
           (now >= slice_end_ || rival.priority() > holder.priority());
}

void Arbiter::start(Queue& queue, uint64_t now) {
    waiting_.remove(queue);
    if (&queue != holder_) {
        holder_ = &queue;
        slice_end_ = now + time_slice_;
    }
    running_ = &queue;
    charged_until_ = now;
    write_register(VNPU_LOCAL_ENGINE_START(engine_), address_of(&queue.task()));
}

void Arbiter::charge(uint64_t until) {
    if (until <= charged_until_) {
        return;
    }
    const uint64_t ns = running_->charge(engine_, until - charged_until_);
    charged_until_ = until;

    int64_t furthest = running_->virtual_time[engine_] += to_virtual_time(ns, running_->priority());
    if (const Queue* rival = furthest_behind()) {
        furthest = min(furthest, rival->virtual_time[engine_]);
    }
    virtual_now_ = max(virtual_now_, furthest);
}

}  // namespace vnpu::firmware
