// SPDX-License-Identifier: MIT
// Tells a block that works its way through memory from one that goes round in circles.
//
// Memory is cut into stripes, which share a table. An entry holds the lowest and the highest
// address seen in its stripes, and an access beyond either is new. Entries only widen, so every
// endless loop runs out of new addresses, which would not be so if each tensor instruction counted.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace vnpu::core {

// Plain data, and safe with any contents, as it is part of a block's saved state.
class Footprint {
public:
    void clear() {
        reads_.fill(empty);
        writes_.fill(empty);
    }

    // Returns whether the access is new.
    bool add(uint64_t address, bool write) {
        Bounds& bounds = (write ? writes_ : reads_)[address / stripe_size % entries];
        if (bounds.lowest <= address && address <= bounds.highest) {
            return false;
        }
        bounds = {std::min(bounds.lowest, address), std::max(bounds.highest, address)};
        return true;
    }

private:
    struct Bounds {
        uint64_t lowest;
        uint64_t highest;
    };

    static constexpr Bounds empty{UINT64_MAX, 0};
    static constexpr uint64_t stripe_size = 1 << 20;
    static constexpr uint64_t entries = 509;  // a prime, so that regular strides use them all

    std::array<Bounds, entries> reads_;
    std::array<Bounds, entries> writes_;
};

}  // namespace vnpu::core
