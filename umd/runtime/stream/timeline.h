// SPDX-License-Identifier: MIT
// The one thing that is waited for: a point on a timeline. A stream's jobs are a timeline and so is
// a semaphore. An event holds a point. A callback waits for one, and a stream's then signals
// another.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "hal/queue.h"
#include "runtime/error.h"
#include "runtime/stream/alarm.h"

namespace vnpu::runtime {

using hal::Clock;

inline constexpr Clock::time_point forever = Clock::time_point::max();

class Timeline;
struct Marker;
struct Prerequisites;
struct Watch;

// The state of one question to Timeline::stalled().
struct StallSearch {
    bool for_good = false;            // ask whether not even a signal can help
    const Timeline* asker = nullptr;  // the queue that gives up its wait if that is so
    std::vector<const Timeline*> visited;
};

// Points count from 1 and are reached in order. Thread-safe; no method calls another timeline with
// a lock held.
class Timeline : public std::enable_shared_from_this<Timeline> {
public:
    virtual ~Timeline() = default;

    // Cheap, but may lag behind wait().
    virtual bool reached(uint64_t point) = 0;

    // Whether all that the point came after is over too. A cancelled point can be reached before
    // that.
    virtual bool idle(uint64_t point) { return reached(point); }

    // False at the deadline.
    virtual bool wait(uint64_t point, Clock::time_point deadline) = 0;

    // For a point that is reached: why its work, or work that it depended on, failed.
    virtual std::optional<Error> failure(uint64_t point) = 0;

    // The same, but a callback also learns that the timeline's context has ended since.
    virtual std::optional<Error> failure_for_callback(uint64_t point) { return failure(point); }

    // For a point that is reached: drops what its work retained, and gives a failure of its checks.
    virtual std::optional<Error> conclude(uint64_t /*point*/) { return std::nullopt; }

    // For a point that is reached: where the last check up to it is that conclude() has yet to ask.
    virtual std::optional<uint64_t> last_open_check(uint64_t /*point*/) { return std::nullopt; }

    // Prints what its kernels have printed so far.
    virtual void flush_output() {}

    // Whether the point needs nothing more of the host, and so is reached in finite time.
    virtual bool issued(uint64_t point) = 0;

    // Waits until it is issued. Gives nothing if it is also reached.
    virtual std::optional<hal::Fence> fence(uint64_t point) = 0;

    // What a job that waits for the point needs to go to the driver. Nothing until that is known.
    virtual std::optional<Prerequisites> prerequisites(uint64_t point);

    // Rings the alarm at the next thing that the host does towards the point.
    virtual Watch watch(uint64_t point, const std::shared_ptr<Alarm>& alarm);

    // Whether the point waits, however indirectly, for a signal that is yet to be given or queued.
    // It may say no while a queue's thread has not come to that wait.
    virtual bool stalled(uint64_t /*point*/, StallSearch& /*search*/) { return false; }
};

// A point on a timeline. The empty marker was reached long ago.
struct Marker {
    std::shared_ptr<Timeline> timeline;
    uint64_t point = 0;

    bool reached() const { return !timeline || timeline->reached(point); }
    bool idle() const { return !timeline || timeline->idle(point); }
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

    bool stalled(StallSearch search = {}) const {
        return timeline && timeline->stalled(point, search);
    }

    // Sleeps until `done`, which it asks whenever the point comes nearer or the alarm rings. False
    // at the deadline.
    bool await(const std::function<bool()>& done, const std::shared_ptr<Alarm>& alarm,
               Clock::time_point deadline = forever) const;

    // Waits on the caller's behalf, and throws the work's failure. False at the time-out.
    bool finish(uint64_t timeout_ns = VNPU_WAIT_FOREVER) const;

    // The same, but it also concludes the point, and so throws what a check finds.
    bool synchronize(uint64_t timeout_ns = VNPU_WAIT_FOREVER) const;

    // A descriptor that becomes readable once the point is reached.
    posix::UniqueFd poll_fd(bool has_fences) const;
};

// What a watcher must look after itself.
struct Watch {
    Marker running;         // issued work, if any, whose end rings nothing
    bool is_needed = true;  // its end brings the point nearer; otherwise only its failure matters
};

// A wait that a cancelled job gave up. It is weak, because such waits may form a circle.
struct DroppedWait {
    bool reached() const { return Marker{timeline.lock(), point}.reached(); }

    std::weak_ptr<Timeline> timeline;
    uint64_t point;
};

struct Prerequisites {
    void add(Prerequisites more);

    std::vector<Marker> waits;          // all issued
    std::optional<Error> cancellation;  // why the job must not run
    std::vector<DroppedWait> dropped;   // by the job, or by cancelled work before it
};

std::optional<Prerequisites> prerequisites_of(const std::vector<Marker>& markers);

// These add to a list that has one for each timeline.
void keep_latest(std::vector<Marker>& markers, const Marker& marker);
void keep_latest(std::vector<DroppedWait>& waits, const DroppedWait& wait);

// The same points, for waits that only put work in order: none of them fails or cancels.
std::shared_ptr<Timeline> without_failures(std::shared_ptr<Timeline> queue);

Marker failed_marker(const Error& error);

// The end of a sync_file that came from elsewhere.
Marker imported_marker(std::shared_ptr<hal::Timeline> fence);

}  // namespace vnpu::runtime
