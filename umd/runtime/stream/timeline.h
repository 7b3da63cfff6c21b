// SPDX-License-Identifier: MIT
// Points in time that the caller, or other work, can wait for.
#pragma once

#include <memory>
#include <optional>

#include "hal/queue.h"
#include "runtime/error.h"

namespace vnpu::runtime {

using hal::Clock;

inline constexpr Clock::time_point forever = Clock::time_point::max();

// Points count from 1 and are reached in order. Thread-safe; no method calls another timeline with
// a lock held.
class Timeline {
public:
    virtual ~Timeline() = default;

    // Cheap, but may lag behind wait().
    virtual bool reached(uint64_t point) = 0;

    // False at the deadline.
    virtual bool wait(uint64_t point, Clock::time_point deadline) = 0;

    // For a point that is reached: why its work, or work that it depended on, failed.
    virtual std::optional<Error> failure(uint64_t point) = 0;

    // For a point that is reached: drops what its work retained, and gives a failure of its checks.
    virtual std::optional<Error> conclude(uint64_t /*point*/) { return std::nullopt; }

    // Prints what its kernels have printed so far.
    virtual void flush_output() {}

    // Whether the point is past every host callback and known to the driver.
    virtual bool issued(uint64_t point) = 0;

    // Waits until it is issued. Gives nothing if it is also reached.
    virtual std::optional<hal::Fence> fence(uint64_t point) = 0;
};

// A point on a timeline. The empty marker was reached long ago.
struct Marker {
    std::shared_ptr<Timeline> timeline;
    uint64_t point = 0;

    bool reached() const { return !timeline || timeline->reached(point); }
    bool issued() const { return !timeline || timeline->issued(point); }
    bool wait(Clock::time_point deadline = forever) const {
        return !timeline || timeline->wait(point, deadline);
    }
    std::optional<Error> failure() const {
        return timeline ? timeline->failure(point) : std::nullopt;
    }
    std::optional<hal::Fence> fence() const {
        return timeline ? timeline->fence(point) : std::nullopt;
    }

    // Waits on the caller's behalf, and throws the work's failure. False at the time-out.
    bool finish(uint64_t timeout_ns = VNPU_WAIT_FOREVER) const;

    // The same, but it also concludes the point, and so throws what a check finds.
    bool synchronize(uint64_t timeout_ns = VNPU_WAIT_FOREVER) const;

    // A descriptor that becomes readable once the point is reached.
    posix::UniqueFd poll_fd(bool has_fences) const;
};

Marker failed_marker(const Error& error);

// The end of a sync_file that came from elsewhere.
Marker imported_marker(std::shared_ptr<hal::Timeline> fence);

}  // namespace vnpu::runtime
