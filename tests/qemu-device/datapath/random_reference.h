// SPDX-License-Identifier: MIT
// An element of RANDOM, one at a time and straight from tensor.h.
#pragma once

#include <array>
#include <cmath>
#include <numbers>

#include <vnpu/hw/tensor.h>

namespace vnpu::datapath::test {

inline uint32_t random_word(const vnpu_tensor_random& fields, uint64_t number) {
    constexpr uint64_t mask = UINT32_MAX;
    std::array<uint64_t, 4> x = {number / 4 & mask, number / 4 >> 32, fields.stream & mask,
                                 fields.stream >> 32};
    std::array<uint64_t, 2> key = {fields.seed & mask, fields.seed >> 32};
    for (int round = 0; round < 10; ++round) {
        const uint64_t left = x[0] * 3528531795, right = x[2] * 3449720151;
        x = {right >> 32 ^ x[1] ^ key[0], right & mask, left >> 32 ^ x[3] ^ key[1], left & mask};
        key = {(key[0] + 2654435769) & mask, (key[1] + 3144134277) & mask};
    }
    return x[number % 4];
}

inline long double random_element(const vnpu_tensor_random& fields, uint64_t position) {
    const uint64_t number = fields.first + position;
    if (fields.distribution == VNPU_RANDOM_BITS) {
        return random_word(fields, number);
    }
    if (fields.distribution == VNPU_RANDOM_UNIFORM) {
        return fields.offset + fields.scale * 0x1p-24L * (random_word(fields, number) >> 8);
    }
    const long double u = (random_word(fields, number & ~uint64_t{1}) + 0.5L) * 0x1p-32L;
    const long double angle =
        2 * std::numbers::pi_v<long double> * random_word(fields, number | 1) * 0x1p-32L;
    return fields.offset + fields.scale * std::sqrt(-2 * std::log(u)) *
                               (number % 2 == 0 ? std::cos(angle) : std::sin(angle));
}

}  // namespace vnpu::datapath::test
