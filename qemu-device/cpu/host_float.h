// SPDX-License-Identifier: MIT
// Shortcuts through the host's floating-point unit, for rounding to nearest even.
//
// Each one gives exactly what soft_float.h would, or declines and leaves the flags alone. They
// accept only results well inside the normal range, where every host agrees and the one possible
// flag is `inexact`. That flag is worked out here: reading the host's is slow and not portable.
#pragma once

#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <limits>

#include "cpu/soft_float.h"

namespace vnpu::cpu::host {

static_assert(std::numeric_limits<double>::is_iec559 && FLT_EVAL_METHOD == 0);

// Whether this thread rounds to nearest and reads subnormal numbers as they are.
inline bool has_default_environment() {
    const volatile double small = 0x1p-60;
    const volatile double subnormal = std::numeric_limits<double>::denorm_min();
    return 1 + small == 1 - small && subnormal > 0;
}

inline double value_of(uint32_t bits) {
    return std::bit_cast<float>(bits);
}

inline double value_of(uint64_t bits) {
    return std::bit_cast<double>(bits);
}

// Subtracting the larger term is always exact, so one of the comparisons exposes any error.
inline bool is_exact_sum(double sum, double a, double b) {
    return sum - a == b && sum - b == a;
}

template <typename Bits>
struct Arithmetic;

// Single precision is computed in double, where products are exact and nothing underflows.
template <>
struct Arithmetic<uint32_t> {
    uint64_t& flags;
    uint32_t result = 0;

    bool add(uint32_t a, uint32_t b) { return sum(value_of(a), value_of(b)); }
    bool multiply(uint32_t a, uint32_t b) { return round(value_of(a) * value_of(b)); }
    bool multiply_add(uint32_t a, uint32_t b, uint32_t c) {
        return sum(value_of(a) * value_of(b), value_of(c));
    }
    // With over twice the precision, an inexact quotient or root never lands on a float or a tie.
    bool divide(uint32_t a, uint32_t b) { return round(value_of(a) / value_of(b)); }
    bool square_root(uint32_t a) { return round(std::sqrt(value_of(a))); }

    bool round(double value) {
        const double magnitude = std::fabs(value);
        if (!(magnitude >= FLT_MIN && magnitude <= FLT_MAX) && value != 0) [[unlikely]] {
            return false;
        }
        const auto rounded = static_cast<float>(value);
        if ((flags & soft::inexact) == 0 && rounded != value) [[unlikely]] {
            flags |= soft::inexact;
        }
        result = std::bit_cast<uint32_t>(rounded);
        return true;
    }

private:
    // Rounding twice misleads only when the first lands on a float or halfway between two.
    bool sum(double a, double b) {
        constexpr uint64_t below_half_unit = (uint64_t{1} << (DBL_MANT_DIG - FLT_MANT_DIG - 1)) - 1;
        const double value = a + b;
        if ((std::bit_cast<uint64_t>(value) & below_half_unit) == 0 && !is_exact_sum(value, a, b)) {
            return false;
        }
        return round(value);
    }
};

// Only a sum's exactness is cheap to tell. The rest wait until `inexact` is set, as it soon is.
template <>
struct Arithmetic<uint64_t> {
    uint64_t& flags;
    uint64_t result = 0;

    bool add(uint64_t a, uint64_t b) {
        const double value = value_of(a) + value_of(b);
        return accept(value, was_inexact() || is_exact_sum(value, value_of(a), value_of(b)));
    }
    bool multiply(uint64_t a, uint64_t b) {
        return accept(value_of(a) * value_of(b), was_inexact());
    }
    bool multiply_add(uint64_t a, uint64_t b, uint64_t c) {
        return accept(std::fma(value_of(a), value_of(b), value_of(c)), was_inexact());
    }
    bool divide(uint64_t a, uint64_t b) { return accept(value_of(a) / value_of(b), was_inexact()); }
    bool square_root(uint64_t a) { return accept(std::sqrt(value_of(a)), was_inexact()); }
    bool round(double value) { return accept(value, true); }

private:
    bool was_inexact() const { return (flags & soft::inexact) != 0; }

    bool accept(double value, bool flags_are_right) {
        const double magnitude = std::fabs(value);
        result = std::bit_cast<uint64_t>(value);
        return flags_are_right && magnitude > DBL_MIN && magnitude <= DBL_MAX;
    }
};

}  // namespace vnpu::cpu::host
