// SPDX-License-Identifier: MIT
// Counts that several threads share.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <vnpu/hw/registers.h>

namespace vnpu::core {

// "The next n times", for injected failures.
class Countdown {
public:
    void arm(uint64_t count) { remaining_ = count; }

    bool take() {
        uint64_t remaining = remaining_.load(std::memory_order_relaxed);
        while (remaining != 0 && !remaining_.compare_exchange_weak(remaining, remaining - 1)) {
        }
        return remaining != 0;
    }

private:
    std::atomic<uint64_t> remaining_{0};
};

class Counters {
public:
    void add(vnpu_counter counter, uint64_t amount) {
        if (amount != 0) {
            values_[counter].fetch_add(amount, std::memory_order_relaxed);
        }
    }

    uint64_t read(size_t counter) const { return values_[counter].load(std::memory_order_relaxed); }

private:
    alignas(64) std::array<std::atomic<uint64_t>, VNPU_COUNTER_COUNT> values_{};
};

}  // namespace vnpu::core
