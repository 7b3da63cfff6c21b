// SPDX-License-Identifier: MIT
#include "core/control/thermal.h"

#include <algorithm>
#include <cmath>

namespace vnpu::core {
namespace {

// Full load settles at 80 degrees, so only an injected overheat makes the firmware throttle.
constexpr double ambient_degrees = 30;
constexpr double idle_watts = 5;
constexpr double full_load_watts = 50;
constexpr double degrees_per_watt = 1;
constexpr double time_constant_ns = 2e9;

// Busy time arrives a slice at a time, so a shorter window would read as noise.
constexpr uint64_t shortest_sample_ns = 5'000'000;

}  // namespace

Thermal::Thermal(unsigned tiles, uint64_t now)
    : tiles_(tiles),
      sampled_at_(now),
      watts_(idle_watts),
      degrees_above_ambient_(idle_watts * degrees_per_watt) {}

Thermal::Reading Thermal::read(uint64_t now) {
    const std::lock_guard lock(mutex_);
    if (now >= sampled_at_ + shortest_sample_ns) {
        const auto elapsed = static_cast<double>(now - sampled_at_);
        const auto busy = static_cast<double>(busy_ns_.exchange(0));
        sampled_at_ = now;
        watts_ = std::lerp(idle_watts, full_load_watts, std::min(1.0, busy / (elapsed * tiles_)));
        degrees_above_ambient_ = std::lerp(watts_ * degrees_per_watt, degrees_above_ambient_,
                                           std::exp(-elapsed / time_constant_ns));
    }
    const double degrees =
        ambient_degrees + static_cast<double>(extra_degrees_) + degrees_above_ambient_;
    return {static_cast<uint64_t>(degrees * 1e3), static_cast<uint64_t>(watts_ * 1e6)};
}

}  // namespace vnpu::core
