// SPDX-License-Identifier: MIT
// Lowers the tiles' clock as the chip gets too hot.
#pragma once

#include <stdint.h>

namespace vnpu::firmware {

class Throttle {
public:
    // Call on every pass of the main loop. Returns when to call again even if nothing else happens.
    uint64_t update(uint64_t now, bool temperature_jumped);

private:
    uint64_t next_sample_;
    uint64_t percent_off_;
};

}  // namespace vnpu::firmware
