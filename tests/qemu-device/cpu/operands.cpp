// SPDX-License-Identifier: MIT
#include "qemu-device/cpu/operands.h"

#include <algorithm>
#include <random>

namespace vnpu::cpu::test {
namespace {

using Random = std::mt19937_64;

// Long runs of equal bits make ties, carries and exact results likely.
uint64_t bit_pattern(Random& random) {
    const uint64_t low_ones = ~uint64_t{0} >> random() % 64;
    const uint64_t one_bit = uint64_t{1} << random() % 64;
    switch (random() % 7) {
    case 0:
        return low_ones ^ one_bit;
    case 1:
        return ~low_ones ^ one_bit;
    case 2:
        return (one_bit | uint64_t{1} << random() % 64) + random() % 3 - 1;
    case 3:
        return random() & low_ones;
    case 4:
        return random() & ~low_ones;
    case 5:
        return random() | ~low_ones;
    default:
        return random();
    }
}

std::vector<uint64_t> special_integers() {
    std::vector<uint64_t> values;
    for (const uint64_t edge :
         {0ULL, 32ULL, 64ULL, 1ULL << 31, 1ULL << 32, 1ULL << 53, 1ULL << 63, 0 - (1ULL << 31)}) {
        values.insert(values.end(), {edge - 1, edge, edge + 1});
    }
    return values;
}

class Floats {
public:
    Floats(int exponent_bits, int fraction_bits)
        : fraction_bits_(fraction_bits),
          bias_((1 << (exponent_bits - 1)) - 1),
          sign_(uint64_t{1} << (exponent_bits + fraction_bits)) {}

    std::vector<uint64_t> specials() const {
        const uint64_t unit = uint64_t{1} << fraction_bits_;
        const uint64_t one = unit * bias_;
        const uint64_t infinity = sign_ - unit;
        std::vector<uint64_t> values = {one};  // not NaN-boxed
        for (const uint64_t magnitude :
             {uint64_t{0}, uint64_t{1}, unit - 1, unit, unit + 1, one - unit, one - 2, one - 1, one,
              one + 1, one + unit / 2, infinity - 1, infinity, infinity + 1, sign_ - 1}) {
            values.insert(values.end(), {box(magnitude), box(magnitude | sign_)});
        }
        return values;
    }

    // The second operand steers the sum, product or quotient to an edge, and the third overlaps
    // the product.
    Operands draw(Random& random) const {
        const int a = edge(random);
        const int target = edge(random);
        const int choices[] = {a, a + overlap(random), target - a, a - target, target};
        const int b = choices[random() % std::size(choices)];
        const int c = a + b + (random() % 2 == 0 ? 0 : 2 * overlap(random));
        Operands operands = {make(random, a), make(random, b), make(random, c)};
        if (random() % 8 == 0) {
            operands[1 + random() % 2] = operands[0] ^ (random() & (sign_ | 3));
        }
        return operands;
    }

private:
    uint64_t box(uint64_t value) const { return value | ~(sign_ | (sign_ - 1)); }

    int overlap(Random& random) const {
        const int reach = fraction_bits_ + 4;
        return static_cast<int>(random() % (2 * reach + 1)) - reach;
    }

    // An exponent near the limits of this format, a narrower one or an integer type.
    int edge(Random& random) const {
        const int anywhere = static_cast<int>(random() % (2 * bias_ + 1)) - bias_;
        const int edges[] = {
            0,    0,    0,  overlap(random), anywhere, -bias_, bias_, -24, -15, 15, 31, 63,
            -149, -127, 127};
        const int exponent = edges[random() % std::size(edges)];
        return (std::abs(exponent) > bias_ ? anywhere : exponent) + static_cast<int>(random() % 3) -
               1;
    }

    uint64_t make(Random& random, int exponent) const {
        const uint64_t biased = std::clamp(exponent + bias_, 0, 2 * bias_);
        const uint64_t fraction = bit_pattern(random) & ((uint64_t{1} << fraction_bits_) - 1);
        return box((random() & sign_) | biased << fraction_bits_ | fraction);
    }

    int fraction_bits_;
    int bias_;
    uint64_t sign_;
};

Floats floats_of(Source source) {
    if (source == Source::binary16) {
        return {5, 10};
    }
    return source == Source::binary32 ? Floats(8, 23) : Floats(11, 52);
}

}  // namespace

std::vector<Operands> make_operands(Source source, uint64_t seed, size_t random_count) {
    constexpr int thirds_per_pair = 3;
    Random random(seed);
    const Floats floats = floats_of(source);
    const bool integers = source == Source::integer;
    const std::vector<uint64_t> specials = integers ? special_integers() : floats.specials();

    std::vector<Operands> all;
    for (const uint64_t a : specials) {
        for (const uint64_t b : specials) {
            for (int i = 0; i < thirds_per_pair; ++i) {
                all.push_back({a, b, specials[random() % specials.size()]});
            }
        }
    }
    for (size_t i = 0; i < random_count; ++i) {
        all.push_back(integers ? Operands{bit_pattern(random), bit_pattern(random), 0}
                               : floats.draw(random));
    }
    return all;
}

}  // namespace vnpu::cpu::test
