// SPDX-License-Identifier: MIT
// Gathers the process's records, and delivers them to the subscribers.
//
// One thread does the decoding and runs the callbacks, so a traced call only appends to a list, and
// callbacks hold no lock that a traced call takes.
#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/trace/job.h"

namespace vnpu::runtime::trace {

uint64_t next_id();

inline constexpr uint32_t all_kinds = (VNPU_TRACE_TILE << 1) - 1;

struct Subscription {
    using Handle = vnpu_trace_subscription;
    static constexpr char handle_name[] = "trace subscription";

    vnpu_trace_desc desc;
};

// Thread-safe, and never destroyed.
class Tracer {
public:
    static Tracer& get();

    // Whether the caller is a subscriber's callback, which may not call the next three.
    static bool is_delivering();

    void subscribe(std::shared_ptr<Subscription> subscription);
    void unsubscribe(const std::shared_ptr<Subscription>& subscription);
    void flush();

    // A call or range. `text` holds its name, unless that is static.
    void add(const vnpu_trace_record& record, Label text) noexcept;

    // Takes the jobs, whose buffers must now live until they are complete.
    void add(std::list<TracedJob>& jobs) noexcept;

    DeviceClock& clock_of(hal::Device& device);

private:
    struct Pending {
        std::vector<vnpu_trace_record> records;
        std::vector<Label> texts;
        std::list<TracedJob> jobs;
    };

    void run();
    void deliver(Pending& batch);
    void wait_for_delivery(std::unique_lock<std::mutex>& lock);
    void publish_wanted();

    std::mutex subscribers_mutex_;  // held while callbacks run
    std::vector<std::shared_ptr<Subscription>> subscribers_;
    bool has_thread_ = false;

    std::mutex mutex_;
    std::condition_variable work_arrived_;
    std::condition_variable delivered_;
    Pending pending_;
    bool idle_ = false;  // the thread sleeps until it is told of work
    uint64_t flushes_asked_ = 0;
    uint64_t flushes_done_ = 0;
    std::map<hal::Device*, DeviceClock> clocks_;
};

}  // namespace vnpu::runtime::trace
