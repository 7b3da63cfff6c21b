// SPDX-License-Identifier: MIT
// Queues and the other things that work can wait for.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>

#include "support/posix/unique_fd.h"

namespace vnpu::hal {

using Clock = std::chrono::steady_clock;

// Numbered points that complete in order, from 1. Every point that exists completes in finite time.
// Thread-safe.
class Timeline {
public:
    virtual ~Timeline() = default;

    // The last complete point. On a queue this makes no system call, and so may lag behind a reset
    // or a removal that only wait() notices.
    virtual uint64_t completed() = 0;

    // Sleeps until `point` is complete. False at the deadline.
    virtual bool wait(uint64_t point, Clock::time_point deadline) = 0;

    // The first point that failed or will fail, or 0. All later ones fail too.
    virtual uint64_t first_failed() = 0;

    // A sync_file for `point`. Needs DeviceInfo::has_fences.
    virtual posix::UniqueFd export_fence(uint64_t point) = 0;
};

struct Fence {
    std::shared_ptr<Timeline> timeline;
    uint64_t point;
};

enum class Priority { low, normal, high };

// The n-th job submitted is point n. Destroy a queue only when it is idle.
class Queue : public Timeline {
public:
    // Runs `size` bytes of commands, which may be none, after `waits`. Those need
    // DeviceInfo::has_fences, and may be of any context or device. One thread at a time may call.
    // If `timed`, a driver that has a queue of its own sets the host_time of the job's trace.
    virtual void submit(uint64_t address, uint64_t size, std::span<const Fence> waits,
                        bool timed) = 0;
};

}  // namespace vnpu::hal
