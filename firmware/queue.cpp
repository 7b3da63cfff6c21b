// SPDX-License-Identifier: MIT
#include "queue.h"

#include "hardware.h"

namespace vnpu::firmware {
namespace {

// Keeps an endless run of cheap commands from holding up other queues.
constexpr unsigned commands_per_turn = 32;

// A running job is looked at every 10 ms. A far longer gap means that the whole device stood still,
// for a debugger or a busy host, which must cost the job neither its limit nor its share.
constexpr uint64_t longest_gap_ns = 100'000'000;

}  // namespace

bool Queue::open(const vnpu_fw_create_queue& request) {
    __builtin_memset(static_cast<void*>(this), 0, sizeof(*this));
    settings_ = request;
    status_ = shared<vnpu_queue_status>(request.status_address);
    completed_ = status_->completed;
    submitted_ = max(completed_, status_->started);
    failed_ = status_->first_failed != 0;

    if ((request.flags & VNPU_FW_QUEUE_RESUME) != 0) {
        progress_ = *shared<Progress>(request.save_address);
        if (progress_.layout != progress_layout || !progress_.stream.is_intact()) {
            return false;
        }
        // The driver may have failed the job meanwhile.
        progress_.in_job = progress_.in_job && progress_.completed == completed_;
    }
    exists_ = true;
    return true;
}

void Queue::save() const {
    Progress& saved = *shared<Progress>(settings_.save_address) = progress_;
    saved.layout = progress_layout;
    saved.completed = completed_;
}

bool Queue::ring_doorbell(uint32_t value) {
    const uint64_t newest = submitted_ + static_cast<uint32_t>(value - submitted_);
    if (newest - completed_ > settings_.ring_entries) {
        return false;
    }
    submitted_ = newest;
    return true;
}

Queue::Need Queue::advance(uint64_t now) {
    for (unsigned turn = 0; turn < commands_per_turn; ++turn) {
        if (!progress_.in_job) {
            if (completed_ == submitted_) {
                return Need::nothing;
            }
            start_job(now);
        }
        if (progress_.pending != Need::firmware) {
            return progress_.pending;
        }
        switch (progress_.stream.step(space())) {
        case CommandStream::Next::more:
            break;
        case CommandStream::Next::compute:
            return progress_.pending = Need::compute;
        case CommandStream::Next::copy:
            return progress_.pending = Need::copy;
        case CommandStream::Next::end:
            complete_up_to(completed_ + 1, now);
            break;
        case CommandStream::Next::fault:
            return Need::failing;
        }
    }
    note_progress();
    spend(read_time() - now);
    return Need::firmware;
}

void Queue::start_job(uint64_t now) {
    const uint64_t number = completed_ + 1;
    const vnpu_fw_job& job =
        shared<vnpu_fw_job>(settings_.ring_address)[number & (settings_.ring_entries - 1)];
    progress_.in_job = true;
    progress_.pending = Need::firmware;
    const uint64_t limit = job.time_limit_ns;
    progress_.limit_is_on_hangs = (limit & VNPU_FW_HANG_LIMIT) != 0;
    progress_.time_limit = limit & ~VNPU_FW_HANG_LIMIT;
    progress_.run_time = 0;
    progress_.stream.begin(job);
    status_->start_time = now;
    publish(status_->started, number);
}

void Queue::complete_up_to(uint64_t job, uint64_t now) {
    progress_.in_job = false;
    completed_ = job;
    status_->finish_time = now;
    status_->run_time = 0;
    publish(status_->completed, job);
    write_register(VNPU_LOCAL_INTERRUPT, VNPU_INTERRUPT_JOB);
}

void Queue::finish_task() {
    progress_.pending = Need::firmware;
    note_progress();
}

uint64_t Queue::charge(vnpu_engine engine, uint64_t ns) {
    uint64_t& total = engine == VNPU_ENGINE_COMPUTE ? status_->compute_ns : status_->copy_ns;
    publish(total, total + ns);
    return spend(ns);
}

uint64_t Queue::spend(uint64_t ns) {
    ns = min(ns, longest_gap_ns);
    if (!progress_.limit_is_on_hangs) {
        set_run_time(progress_.run_time + ns);
    }
    return ns;
}

void Queue::note_stall(uint64_t stall) {
    if ((stall & VNPU_STALL_PROGRESS) != 0) {
        note_progress();
    }
    if (progress_.limit_is_on_hangs) {
        set_run_time(progress_.run_time + (stall & ~VNPU_STALL_PROGRESS));
    }
}

void Queue::note_progress() {
    publish(status_->progress, status_->progress + 1);
    if (progress_.limit_is_on_hangs && progress_.run_time != 0) {
        set_run_time(0);
    }
}

void Queue::set_run_time(uint64_t ns) {
    progress_.run_time = ns;
    publish(status_->run_time, ns);
}

bool Queue::out_of_time() const {
    return progress_.in_job && progress_.time_limit != 0 &&
           progress_.run_time > progress_.time_limit;
}

vnpu_fault Queue::fault(vnpu_fault_cause cause) {
    const vnpu_engine_task& last = progress_.stream.task();
    const bool is_stale =
        cause != VNPU_FAULT_NONE && (!progress_.in_job || progress_.pending == Need::firmware ||
                                     (last.progress == 0 && last.saved_tiles == 0));
    vnpu_fault record = is_stale ? vnpu_fault{} : last.fault;
    if (cause != VNPU_FAULT_NONE) {
        record.cause = cause;
        record.detail = cause == VNPU_FAULT_TIME_LIMIT ? progress_.run_time : 0;
        record.hung = cause == VNPU_FAULT_TIME_LIMIT && progress_.limit_is_on_hangs ? 1 : 0;
    }
    record.queue = id();
    record.command = progress_.in_job ? progress_.stream.command_address() : 0;
    return record;
}

void Queue::mark_failed(const vnpu_fault& fault) {
    failed_ = true;
    status_->fault = fault;
    publish(status_->first_failed, completed_ + 1);
}

void Queue::cancel_jobs(uint64_t now) {
    complete_up_to(submitted_, now);
}

void QueueList::append(Queue& queue) {
    queue.list = this;
    queue.next = nullptr;
    (first_ == nullptr ? first_ : last_->next) = &queue;
    last_ = &queue;
}

void QueueList::remove(Queue& queue) {
    Queue* previous = nullptr;
    for (Queue* each = first_; each != &queue; each = each->next) {
        previous = each;
    }
    (previous == nullptr ? first_ : previous->next) = queue.next;
    if (last_ == &queue) {
        last_ = previous;
    }
    queue.list = nullptr;
}

}  // namespace vnpu::firmware
