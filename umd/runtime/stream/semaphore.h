// SPDX-License-Identifier: MIT
// A timeline that the host and streams signal; its points are the semaphore's values.
//
// It is no object of the driver's, whose fences must signal in finite time. A stream's signal is a
// marker of that stream. Work that waits for a value goes to the driver once the signals that make
// up the value have, with their fences; until then its JobQueue holds it.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "runtime/stream/timeline.h"

namespace vnpu::runtime {

class Semaphore final : public Timeline {
public:
    // Work that waits for the runtime's own signal is never stalled.
    enum class Signaller { program, runtime };

    Semaphore(Signaller signaller, uint64_t initial_value);

    // Takes effect once `after` is reached. Throws if the value is taken, or after a failure.
    void signal(uint64_t value, Marker after = {});

    void fail(const Error& error);

    // Says that no more signals will be given or queued.
    void abandon();

    // Throws its failure.
    uint64_t value();

    bool reached(uint64_t point) override;
    bool wait(uint64_t point, Clock::time_point deadline) override;
    std::optional<Error> failure(uint64_t point) override;
    std::optional<Error> conclude(uint64_t point) override;
    void flush_output() override;
    bool issued(uint64_t point) override { return reached(point); }
    std::optional<hal::Fence> fence(uint64_t point) override;
    std::optional<Prerequisites> prerequisites(uint64_t point) override;
    Watch watch(uint64_t point, const std::shared_ptr<Alarm>& alarm) override;
    bool stalled(uint64_t point, StallSearch& search) override;

private:
    using Lock = std::unique_lock<std::mutex>;

    struct Signal {
        uint64_t value;
        Marker after;
    };

    std::vector<Signal> next_signals_locked() const;
    void advance(Lock& lock);
    void retire_locked(const Signal& signal);
    void prune_unconcluded();
    void settle_locked();

    const Signaller signaller_;

    std::mutex mutex_;
    std::atomic<uint64_t> value_;         // final once there is a failure
    uint64_t highest_;                    // of the signals that have happened
    std::map<uint64_t, Marker> pending_;  // the other signals, all above value_
    // The same in each stream's order, as points and values.
    std::map<const Timeline*, std::set<std::pair<uint64_t, uint64_t>>> pending_by_stream_;
    // Signals that have happened, by the lowest value that stands for their work.
    std::multimap<uint64_t, Marker> unconcluded_;
    size_t kept_unconcluded_ = 0;  // by the last pruning
    std::optional<Error> failure_;
    bool abandoned_ = false;
    Watchers watchers_;
};

}  // namespace vnpu::runtime
