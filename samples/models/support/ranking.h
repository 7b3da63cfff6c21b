// SPDX-License-Identifier: MIT
// Choosing among logits. An emulated CPU is slow at floating point, so they are compared as
// integers.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace vnpu::samples {

// The indices of the `count` largest values, largest first. Of equal values the earlier wins.
inline std::vector<size_t> largest(std::span<const float> values, size_t count) {
    const auto rank = [&](size_t index) {
        const auto bits = std::bit_cast<int32_t>(values[index]);
        return bits < 0 ? INT32_MIN - bits : bits;
    };
    std::vector<size_t> best;
    int64_t threshold = INT64_MIN;
    for (size_t i = 0; i < values.size() && count > 0; ++i) {
        if (rank(i) > threshold) {
            const auto lower = [&](size_t other) { return rank(other) < rank(i); };
            best.insert(std::find_if(best.begin(), best.end(), lower), i);
            if (best.size() >= count) {
                best.resize(count);
                threshold = rank(best.back());
            }
        }
    }
    return best;
}

}  // namespace vnpu::samples
