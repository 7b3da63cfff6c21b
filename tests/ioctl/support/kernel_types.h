// SPDX-License-Identifier: MIT
// What the tests and their tile kernels (kernels.cpp) both need to know.
#pragma once

#include <stdint.h>

namespace vnpu::ioctl_test {

// Lets a test decide how long a job runs, so that no test depends on the device's speed.
struct GateState {
    uint64_t open;
    uint64_t laps;    // counts up while the kernel runs
    uint64_t passed;  // blocks that came through with their registers and scratchpad intact
};

// What the `generate` kernel writes to element `index`.
constexpr uint64_t generated(uint64_t seed, uint64_t index) {
    const uint64_t mixed = (seed + index + 1) * 0x9e3779b97f4a7c15;
    return mixed ^ mixed >> 29;
}

}  // namespace vnpu::ioctl_test
