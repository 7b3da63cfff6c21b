// SPDX-License-Identifier: MIT
// Power and temperature, from the time that the tiles spend working. The model advances when it is
// read, so an idle device needs no timer.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace vnpu::core {

class Thermal {
public:
    static constexpr uint64_t nominal_clock_hz = 1'500'000'000;
    static constexpr uint64_t max_extra_degrees = 200;

    struct Reading {
        uint64_t millidegrees;
        uint64_t microwatts;
    };

    Thermal(unsigned tiles, uint64_t now);

    Reading read(uint64_t now);
    void add_busy_time(uint64_t ns) { busy_ns_.fetch_add(ns, std::memory_order_relaxed); }
    void set_extra_degrees(uint64_t degrees) { extra_degrees_ = degrees; }

    unsigned clock_percent() const { return clock_percent_.load(std::memory_order_relaxed); }
    void set_clock_percent(unsigned percent) { clock_percent_ = percent; }

    // A lower clock is modelled as a rest after each stretch of work.
    uint64_t rest_after(uint64_t busy_ns) const {
        const unsigned percent = clock_percent();
        return busy_ns * (100 - percent) / percent;
    }

private:
    const unsigned tiles_;
    std::atomic<uint64_t> busy_ns_{0};  // since the last sample
    std::atomic<uint64_t> extra_degrees_{0};
    std::atomic<unsigned> clock_percent_{100};

    std::mutex mutex_;
    uint64_t sampled_at_;
    double watts_;
    double degrees_above_ambient_;
};

}  // namespace vnpu::core
