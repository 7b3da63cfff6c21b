// SPDX-License-Identifier: MIT
#include "scheduler.h"

#include "hardware.h"
#include "log.h"

namespace vnpu::firmware {
namespace {

// Bounds one pass of the main loop, and so the wait for a heartbeat or a preemption.
constexpr unsigned turns_per_pass = 8;

bool is_valid(const vnpu_fw_create_queue& request) {
    const uint32_t entries = request.ring_entries;
    return request.queue < VNPU_QUEUE_COUNT && request.space != VNPU_FW_SPACE &&
           request.space < VNPU_SPACE_COUNT && request.priority <= VNPU_FW_PRIORITY_HIGH &&
           (request.flags & ~VNPU_FW_QUEUE_RESUME) == 0 && request.reserved == 0 && entries != 0 &&
           (entries & (entries - 1)) == 0 && is_shared_address(request.ring_address) &&
           is_shared_address(request.status_address) && is_shared_address(request.save_address);
}

void unlist(Queue& queue) {
    if (queue.list != nullptr) {
        queue.list->remove(queue);
    }
}

}  // namespace

void Scheduler::init(uint64_t time_slice_ns) {
    arbiters_[VNPU_ENGINE_COMPUTE].init(VNPU_ENGINE_COMPUTE, time_slice_ns);
    arbiters_[VNPU_ENGINE_COPY].init(VNPU_ENGINE_COPY, time_slice_ns);
}

Queue* Scheduler::find(uint64_t id) {
    return id < VNPU_QUEUE_COUNT && queues_[id].exists() ? &queues_[id] : nullptr;
}

vnpu_fw_status Scheduler::create(const vnpu_fw_create_queue& request, uint64_t now) {
    if (!is_valid(request)) {
        return VNPU_FW_INVALID_ARGUMENT;
    }
    Queue& queue = queues_[request.queue];
    if (queue.exists()) {
        return VNPU_FW_QUEUE_EXISTS;
    }
    if (!queue.open(request)) {
        return VNPU_FW_INVALID_ARGUMENT;
    }
    log("queue ", queue.id(), ": created in space ", queue.space(), ", priority ",
        queue.priority());

    for (const Queue& other : queues_) {
        if (other.exists() && other.space() == queue.space() && other.failed()) {
            fail_space(queue.space(), other.failure(), now);
            return VNPU_FW_OK;
        }
    }
    if (queue.was_interrupted()) {
        blame(queue, VNPU_FAULT_RESET, now);
    } else {
        make_ready(queue);
    }
    return VNPU_FW_OK;
}

bool Scheduler::kill(Queue& queue, vnpu_fault_cause cause, uint64_t now) {
    if (Arbiter* arbiter = arbiter_running(queue)) {
        // The report waits for the engine to say where the task was.
        if (queue.doom == VNPU_FAULT_NONE) {
            queue.doom = cause;
        }
        arbiter->stop(VNPU_STOP_ABORT, now);
        return false;
    }
    if (queue.failed()) {
        queue.cancel_jobs(now);
    } else {
        blame(queue, cause, now);
    }
    return true;
}

bool Scheduler::evict(Queue& queue, vnpu_engine_stop urgency, uint64_t now) {
    if (Arbiter* arbiter = arbiter_running(queue)) {
        arbiter->stop(urgency, now);
        return false;
    }
    unlist(queue);
    queue.close();
    return true;
}

void Scheduler::take_doorbells() {
    for (unsigned taken = 0; taken < VNPU_QUEUE_COUNT; ++taken) {
        const uint64_t doorbell = read_register(VNPU_LOCAL_NEXT_DOORBELL);
        if (doorbell == VNPU_NO_DOORBELL) {
            return;
        }
        const auto value = static_cast<uint32_t>(doorbell);
        if (Queue* queue = find(doorbell >> 32); queue != nullptr && queue->ring_doorbell(value)) {
            make_ready(*queue);
        } else {
            log("queue ", doorbell >> 32, ": ignored doorbell ", value);
        }
    }
}

void Scheduler::collect(vnpu_engine engine, uint64_t now) {
    vnpu_engine_state state{};
    Queue* queue = arbiters_[engine].collect(state);
    if (queue == nullptr) {
        return;
    }
    if (queue->failed()) {
        queue->cancel_jobs(now);
    } else if (state == VNPU_ENGINE_FAULTED) {
        blame(*queue, VNPU_FAULT_NONE, now);
    } else if (queue->doom != VNPU_FAULT_NONE) {
        blame(*queue, queue->doom, now);
    } else {
        if (state == VNPU_ENGINE_DONE) {
            queue->finish_task();
        }
        ready_.append(*queue);
    }
}

uint64_t Scheduler::run(uint64_t now) {
    for (unsigned turn = 0; turn < turns_per_pass && ready_.first() != nullptr; ++turn) {
        Queue& queue = *ready_.first();
        ready_.remove(queue);
        give_turn(queue, now);
        if (ready_.first() != nullptr) {
            now = read_time();
        }
    }

    uint64_t next_check = never;
    for (Arbiter& arbiter : arbiters_) {
        next_check = min(next_check, arbiter.schedule(now));
        if (Queue* queue = arbiter.running(); queue != nullptr && queue->out_of_time()) {
            kill(*queue, VNPU_FAULT_TIME_LIMIT, now);
        }
    }
    return next_check;
}

void Scheduler::make_ready(Queue& queue) {
    if (queue.list == nullptr && arbiter_running(queue) == nullptr) {
        ready_.append(queue);
    }
}

void Scheduler::give_turn(Queue& queue, uint64_t now) {
    if (queue.failed()) {
        queue.cancel_jobs(now);
        return;
    }
    const Queue::Need need = queue.advance(now);
    if (need == Queue::Need::failing) {
        blame(queue, VNPU_FAULT_NONE, now);
    } else if (queue.out_of_time()) {
        blame(queue, VNPU_FAULT_TIME_LIMIT, now);
    } else if (need == Queue::Need::firmware) {
        ready_.append(queue);
    } else if (need != Queue::Need::nothing) {
        arbiters_[need == Queue::Need::copy ? VNPU_ENGINE_COPY : VNPU_ENGINE_COMPUTE].enqueue(
            queue);
    }
}

void Scheduler::blame(Queue& queue, vnpu_fault_cause cause, uint64_t now) {
    const vnpu_fault fault = queue.fault(cause);
    log("queue ", queue.id(), ": ", vnpu_fault_cause_text(fault.cause), ", address ",
        Hex{fault.address}, ", pc ", Hex{fault.pc}, ", command ", Hex{fault.command});
    fail_space(queue.space(), fault, now);
}

// Every queue is marked before any job completes, as a completion may release work that depends on
// the failed job into another queue of the space.
void Scheduler::fail_space(uint32_t space, const vnpu_fault& fault, uint64_t now) {
    for (Queue& queue : queues_) {
        if (queue.exists() && queue.space() == space && !queue.failed()) {
            queue.mark_failed(fault);
        }
    }
    for (Queue& queue : queues_) {
        if (!queue.exists() || queue.space() != space) {
            continue;
        }
        if (Arbiter* arbiter = arbiter_running(queue)) {
            arbiter->stop(VNPU_STOP_ABORT, now);
        } else {
            unlist(queue);
            queue.cancel_jobs(now);
        }
    }
}

Arbiter* Scheduler::arbiter_running(const Queue& queue) {
    for (Arbiter& arbiter : arbiters_) {
        if (arbiter.running() == &queue) {
            return &arbiter;
        }
    }
    return nullptr;
}

}  // namespace vnpu::firmware
