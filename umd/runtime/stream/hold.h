// SPDX-License-Identifier: MIT
// Where a queue's thread waits until the first of the held jobs can go to the driver.
#pragma once

#include <atomic>
#include <mutex>

#include "runtime/stream/timeline.h"

namespace vnpu::runtime {

// One thread waits, and any may call the rest.
class Hold {
public:
    explicit Hold(const Timeline& queue) : queue_(queue) {}

    // A wait is given up, and the job cancelled, if it stalls for good. Any stall will do for a job
    // that cannot run anyway: one that is `doomed`, or another of whose waits has failed.
    Prerequisites wait(const std::vector<Marker>& waits, bool doomed);

    // From now on any stall will do for every job.
    void cancel_stalls();

    // What is being waited for, if anything.
    Marker current();

private:
    enum class Outlook { quiet, may_fail_unheard, unwanted };

    Outlook outlook(const std::vector<Marker>& waits, bool doomed);
    std::optional<Prerequisites> wait_for_one(const Marker& marker,
                                              const std::function<Outlook()>& look);
    void set_current(Marker marker);

    const Timeline& queue_;
    const std::shared_ptr<Alarm> alarm_ = std::make_shared<Alarm>();
    std::atomic<bool> cancelling_ = false;
    std::mutex mutex_;
    Marker current_;
};

}  // namespace vnpu::runtime
