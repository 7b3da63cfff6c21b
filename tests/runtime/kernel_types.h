// SPDX-License-Identifier: MIT
// Shared by the tests and their kernels.
#pragma once

#include <stdint.h>

struct Wide {
    static constexpr unsigned count = 500;
    uint64_t words[count];
};

// Any other order of a series of these gives another result.
inline uint32_t mixed(uint32_t destination, uint32_t source, uint32_t salt) {
    return (destination * 2654435761u + source) ^ salt;
}
