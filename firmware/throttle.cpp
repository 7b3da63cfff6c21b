// SPDX-License-Identifier: MIT
#include "throttle.h"

#include "hardware.h"
#include "log.h"

namespace vnpu::firmware {
namespace {

constexpr uint64_t sample_period_ns = 10'000'000;
constexpr uint64_t percent_per_degree = 9;

// Jobs must still finish.
constexpr uint64_t most_percent_off = 90;

}  // namespace

uint64_t Throttle::update(uint64_t now, bool temperature_jumped) {
    if (now >= next_sample_ || temperature_jumped) {
        next_sample_ = now + sample_period_ns;
        const uint64_t temperature = read_register(VNPU_LOCAL_TEMPERATURE);
        const uint64_t excess =
            temperature - min<uint64_t>(temperature, VNPU_FW_THROTTLE_TEMPERATURE);
        const uint64_t percent_off = min(excess * percent_per_degree / 1000, most_percent_off);
        if ((percent_off == 0) != (percent_off_ == 0)) {
            log(percent_off != 0 ? "throttling at " : "full clock at ", temperature / 1000, " C");
        }
        percent_off_ = percent_off;
        write_register(VNPU_LOCAL_CLOCK_PERCENT, 100 - percent_off);
    }
    return percent_off_ != 0 ? next_sample_ : never;
}

}  // namespace vnpu::firmware
