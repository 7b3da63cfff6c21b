// SPDX-License-Identifier: MIT
// The seeded choices of one thread. Most values are right, so that calls get past their checks.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <random>

namespace vnpu::ioctl_test {

class Dice {
public:
    explicit Dice(uint64_t seed) : random_(seed) {}

    uint64_t below(uint64_t limit) { return random_() % limit; }
    bool chance(unsigned percent) { return below(100) < percent; }

    template <typename T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }

    // `right`, or now and then a neighbour of it or of a power of two.
    template <typename T>
    T mostly(T right) {
        if (!chance(4)) {
            return right;
        }
        const uint64_t centre = one_of<uint64_t>(
            {0, static_cast<uint64_t>(right), uint64_t{1} << below(8 * sizeof(T))});
        return static_cast<T>(centre + one_of<int64_t>({-4096, -8, -1, 0, 1, 8, 4096}));
    }

    uint32_t zero() { return mostly<uint32_t>(0); }

private:
    std::mt19937_64 random_;
};

// Ids that were handed out lately. Nothing is ever taken out, so some are stale.
class RecentIds {
public:
    void add(uint32_t id) { ids_[count_++ % ids_.size()] = id; }

    // Newer ones more often.
    uint32_t pick(Dice& dice) const {
        const uint32_t known = std::min<uint32_t>(count_, ids_.size());
        const uint32_t age = known == 0 ? 0 : dice.below(dice.below(known) + 1);
        return dice.mostly<uint32_t>(ids_[(count_ - 1 - age) % ids_.size()]);
    }

private:
    std::array<std::atomic<uint32_t>, 8> ids_{};
    std::atomic<uint32_t> count_ = 0;
};

}  // namespace vnpu::ioctl_test
