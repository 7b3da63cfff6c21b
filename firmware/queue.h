// SPDX-License-Identifier: MIT
// A queue: its ring of jobs, its status page, and how far its current job has come.
#pragma once

#include <vnpu/hw/firmware.h>

#include "command_stream.h"

namespace vnpu::firmware {

class QueueList;

class Queue {
public:
    // What the queue needs in order to go on.
    enum class Need : uint8_t { nothing, firmware, compute, copy, failing };

    // Returns false if asked to resume from a save area that holds no such queue.
    bool open(const vnpu_fw_create_queue& request);
    void close() { exists_ = false; }
    void save() const;

    bool exists() const { return exists_; }
    uint32_t id() const { return settings_.queue; }
    uint32_t space() const { return settings_.space; }
    uint32_t priority() const { return settings_.priority; }

    // False if the value is impossible.
    bool ring_doorbell(uint32_t value);

    // Runs a bounded number of commands, until one needs an engine. After Need::failing, fault()
    // says why.
    Need advance(uint64_t now);

    vnpu_engine_task& task() { return progress_.stream.bind_task(space(), settings_.save_address); }
    void finish_task();

    // Returns how much of the time counts as the queue's own.
    uint64_t charge(vnpu_engine engine, uint64_t ns);

    // Takes a reading of VNPU_LOCAL_ENGINE_STALL.
    void note_stall(uint64_t stall);

    bool out_of_time() const;
    bool was_interrupted() const { return status_->started > completed_ && !progress_.in_job; }

    // The record of a fault that this queue is to blame for: the one that its last command ended
    // in or, given a `cause`, one that says where it was stopped.
    vnpu_fault fault(vnpu_fault_cause cause = VNPU_FAULT_NONE);

    bool failed() const { return failed_; }
    const vnpu_fault& failure() const { return status_->fault; }
    void mark_failed(const vnpu_fault& fault);

    // Completes all the jobs of a failed queue. No engine runs its work.
    void cancel_jobs(uint64_t now);

    // The schedulers' own.
    int64_t virtual_time[VNPU_ENGINE_COUNT];
    vnpu_fault_cause doom;  // why its running task is being aborted
    QueueList* list;
    Queue* next;

private:
    struct Progress {
        uint64_t layout;  // tells a save area that this firmware wrote
        uint64_t completed;
        bool in_job;
        bool limit_is_on_hangs;
        Need pending;
        uint64_t time_limit;
        uint64_t run_time;
        CommandStream stream;
    };
    static_assert(sizeof(Progress) <= VNPU_SAVE_AREA_FIRMWARE_SIZE);
    static constexpr uint64_t progress_layout = uint64_t{VNPU_MAGIC} << 32 | sizeof(Progress);

    void start_job(uint64_t now);
    void note_progress();
    uint64_t spend(uint64_t ns);
    void set_run_time(uint64_t ns);
    void complete_up_to(uint64_t job, uint64_t now);

    bool exists_;
    bool failed_;
    vnpu_fw_create_queue settings_;
    vnpu_queue_status* status_;
    uint64_t submitted_;
    uint64_t completed_;
    Progress progress_;
};

// First in, first out. A queue is in one list at most.
class QueueList {
public:
    Queue* first() const { return first_; }
    void append(Queue& queue);
    void remove(Queue& queue);

private:
    Queue* first_;
    Queue* last_;
};

}  // namespace vnpu::firmware
