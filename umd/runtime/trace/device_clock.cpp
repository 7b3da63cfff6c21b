// SPDX-License-Identifier: MIT
#include "runtime/trace/device_clock.h"

#include <algorithm>

namespace vnpu::runtime::trace {
namespace {

// At one for each delivery, these span more than a job may last.
constexpr size_t max_samples = 8192;

// The quickest of a few readings is the one that no preemption has come into.
hal::Times read_both(hal::Device& device) {
    hal::Times best{};
    uint64_t quickest = UINT64_MAX;
    for (int attempt = 0; attempt < 3; ++attempt) {
        const uint64_t before = monotonic_ns();
        const hal::Times times = device.times();
        if (const uint64_t duration = monotonic_ns() - before; duration < quickest) {
            quickest = duration;
            best = times;
        }
    }
    return best;
}

}  // namespace

uint64_t monotonic_ns() {
    return std::chrono::nanoseconds(hal::Clock::now().time_since_epoch()).count();
}

void DeviceClock::refresh(uint64_t max_age_ns) {
    const std::lock_guard lock(mutex_);
    if (!samples_.empty() && monotonic_ns() < samples_.back().host_ns + max_age_ns) {
        return;
    }
    try {
        const hal::Times sample = read_both(device_);
        // A device that was replaced has a new clock.
        if (!samples_.empty() && sample.device_ns <= samples_.back().device_ns) {
            samples_.clear();
            latest_ = {};
        }
        samples_.push_back(sample);
    } catch (const hal::Error&) {
        return;  // the device is lost, which its jobs will say
    }
    if (samples_.size() > max_samples) {
        samples_.pop_front();
    }
}

uint64_t DeviceClock::to_host(uint64_t device_ns) {
    const std::lock_guard lock(mutex_);
    if (samples_.empty()) {
        return device_ns;
    }
    if (device_ns - latest_.start.device_ns >= latest_.device_length) {
        const auto after =
            std::ranges::upper_bound(samples_, device_ns, {}, &hal::Times::device_ns);
        if (after == samples_.begin() || after == samples_.end()) {
            const hal::Times& nearest = after == samples_.end() ? samples_.back() : *after;
            return nearest.host_ns + (device_ns - nearest.device_ns);
        }
        const hal::Times& before = after[-1];
        const uint64_t length = after->device_ns - before.device_ns;
        const __uint128_t host_length = after->host_ns - before.host_ns;
        latest_ = {before, length, static_cast<uint64_t>((host_length << 32) / length)};
    }
    const __uint128_t elapsed = device_ns - latest_.start.device_ns;
    return latest_.start.host_ns + static_cast<uint64_t>(elapsed * latest_.rate >> 32);
}

}  // namespace vnpu::runtime::trace
