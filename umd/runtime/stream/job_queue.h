// SPDX-License-Identifier: MIT
// A stream's jobs, from queued to complete.
//
// The driver accepts a job only if all that it waits for is already submitted, so that its fence
// signals in finite time. A job that waits for the host to signal a semaphore, however
// indirectly, is therefore held back here, and a thread submits it later. Every other job is
// submitted by its caller.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include <vnpu/runtime/context.h>
#include <vnpu/runtime/stream.h>

#include "runtime/stream/hold.h"
#include "runtime/stream/stream_checks.h"
#include "runtime/stream/timeline.h"

namespace vnpu::runtime {

class Context;

struct Job {
    uint64_t address = 0;
    uint64_t size = 0;
    bool timed = false;  // it is traced, and wants the driver's time
    std::vector<Marker> waits;
    bool despite_failure = false;  // it takes its place even in a queue that has failed
};

// What must live until a job is complete.
struct Retained {
    std::shared_ptr<const void> object;
    uint64_t staging_size = 0;  // what it adds to the limit on staged bytes
};

// Job n is point n.
class JobQueue final : public Timeline {
public:
    JobQueue(const std::shared_ptr<Context>& context, hal::Priority priority);

    // One thread at a time may call this.
    void enqueue(const Job& job, Retained retained);

    void retain_until_idle(Retained retained);

    // Bounds the work that is held. Hold no lock that a callback may need to queue work.
    void wait_for_room();

    void add_check(const vnpu_stream_check& check);

    // Waits until the jobs so far are complete, or stalled behind complete ones. False if stalled.
    bool finish_unless_stalled();

    // Waits for the jobs so far. From now on a job that stalls is cancelled.
    void finish_or_cancel();

    // The same, and then it frees the driver's queue. Markers stay valid. Enqueue no more.
    void close();

    uint64_t last_point() const { return queued_; }
    uint64_t last_issued() const { return issued_; }
    uint64_t backlog();

    // Whether the context has ended, as far as this queue shows.
    bool faulted();

    // Whether a job was cancelled or refused by the driver, and so no later one runs.
    bool refuses_jobs();

    // Drops what complete jobs retained.
    void collect();

    bool reached(uint64_t point) override;
    bool idle(uint64_t point) override;
    bool wait(uint64_t point, Clock::time_point deadline) override;
    std::optional<Error> failure(uint64_t point) override;
    std::optional<Error> failure_for_callback(uint64_t point) override;
    std::optional<Error> conclude(uint64_t point) override;
    std::optional<uint64_t> last_open_check(uint64_t point) override;
    void flush_output() override;
    bool issued(uint64_t point) override;
    std::optional<hal::Fence> fence(uint64_t point) override;
    std::optional<Prerequisites> prerequisites(uint64_t point) override;
    Watch watch(uint64_t point, const std::shared_ptr<Alarm>& alarm) override;
    bool stalled(uint64_t point, StallSearch& search) override;

private:
    template <typename T>
    struct AtPoint {
        uint64_t point;
        T value;
    };

    uint64_t refresh_locked();
    bool poll(hal::Queue& queue, uint64_t point, Clock::time_point deadline) const;
    std::vector<DroppedWait> work_of_other_streams() const;
    void throttle();
    void inherit_failures(uint64_t point);
    void submit(const Job& job, const std::vector<Marker>& waits);
    void issue_held_jobs();

    const bool has_fences_;
    const vnpu_wait_mode wait_mode_;
    StreamChecks checks_;
    const std::weak_ptr<Context> owner_;  // even once closed
    Hold hold_{*this};

    std::mutex mutex_;
    std::condition_variable changed_;
    std::shared_ptr<Context> context_;   // null once closed
    std::shared_ptr<hal::Queue> queue_;  // likewise
    std::thread issuer_;
    Watchers watchers_;  // of issued_
    bool closing_ = false;

    // completed_ <= issued_ <= queued_. Jobs in (submitted_, issued_] never ran.
    std::atomic<uint64_t> queued_ = 0;
    std::atomic<uint64_t> issued_ = 0;
    std::atomic<uint64_t> completed_ = 0;
    std::atomic<uint64_t> submitted_ = 0;

    std::deque<Job> held_;
    std::deque<AtPoint<Retained>> retained_;
    uint64_t staging_size_ = 0;
    std::deque<AtPoint<Marker>> dependencies_;  // whose outcome is not yet looked at

    // The first failure of each origin. It applies to every later point.
    std::optional<AtPoint<Error>> fault_;  // set on closing; until then the queue is asked
    std::optional<AtPoint<Error>> refusal_;
    bool cancelled_ = false;            // the refusal came from a semaphore, not from the driver
    std::vector<DroppedWait> dropped_;  // by jobs from the refusal on
    std::optional<AtPoint<Error>> inherited_;

    // What must end before the points up to this one, which never ran, are idle.
    AtPoint<std::vector<DroppedWait>> overtaken_{};
};

}  // namespace vnpu::runtime
