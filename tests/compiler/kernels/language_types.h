// SPDX-License-Identifier: MIT
// What the test kernels and their host side share.
#pragma once

#include <stdint.h>

inline constexpr uint32_t block_threads = 64;

struct Triple {
    int32_t values[3];
};

struct Echo {
    uint8_t byte;
    double real;
    uint16_t half;
    Triple triple;
};

struct Tally {
    uint32_t sum;
    float halves;
    int64_t largest;
    int32_t smallest;
    uint32_t bits;
    uint32_t claimed;
    uint32_t winners;
};

enum class Function { exp, log, sin, cos, tanh, erf, sqrt, floor, ceil, rint, pow };
