// SPDX-License-Identifier: MIT
// Converts a device's time to CLOCK_MONOTONIC. The two drift apart, so it interpolates between
// instants that were read on both.
#pragma once

#include <deque>
#include <mutex>

#include "hal/device.h"

namespace vnpu::runtime::trace {

uint64_t monotonic_ns();

// Thread-safe.
class DeviceClock {
public:
    explicit DeviceClock(hal::Device& device) : device_(device) {}

    // Reads both clocks, unless that was done in the last `max_age_ns`.
    void refresh(uint64_t max_age_ns);

    uint64_t to_host(uint64_t device_ns);

private:
    // Between two samples. Most times fall where the one before did.
    struct Segment {
        hal::Times start;
        uint64_t device_length;
        uint64_t rate;  // host time over device time, with 32 bits of fraction
    };

    hal::Device& device_;
    std::mutex mutex_;
    std::deque<hal::Times> samples_;
    Segment latest_{};
};

}  // namespace vnpu::runtime::trace
