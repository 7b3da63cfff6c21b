// SPDX-License-Identifier: MIT
// The row functions that have a vector form in F32.
#include "datapath/simd/maths.h"
#include "datapath/simd/path.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {
namespace {

struct Row {
    float* out;
    const float* in;
    const float* scale;
    const float* bias;
    int64_t size;
};

// Folds term(first, count) over a row, in an order that depends on its size alone.
template <typename Term, typename Combine>
VNPU_INLINE float fold(int64_t size, float identity, const Term& term, const Combine& combine) {
    F32 partial[4] = {splat(identity), splat(identity), splat(identity), splat(identity)};
    int64_t first = 0;
    for (; first + 4 * lanes <= size; first += 4 * lanes) {
        VNPU_UNROLLED
        for (int64_t i = 0; i < 4; ++i) {
            partial[i] = combine(partial[i], term(first + i * lanes, lanes));
        }
    }
    for (; first < size; first += lanes) {
        const int64_t count = size - first < lanes ? size - first : lanes;
        partial[0] = combine(partial[0], first_lanes(term(first, count), count, identity));
    }
    F32 all = combine(combine(partial[0], partial[1]), combine(partial[2], partial[3]));
    VNPU_UNROLLED
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        F32 swapped;
        VNPU_UNROLLED
        for (int lane = 0; lane < lanes; ++lane) {
            swapped[lane] = all[lane ^ distance];
        }
        all = combine(all, swapped);
    }
    return all[0];
}

template <typename Term>
VNPU_INLINE float sum_of(int64_t size, const Term& term) {
    return fold(size, 0.0f, term, [](F32 a, F32 b) { return a + b; });
}

template <typename Function>
VNPU_INLINE float sum_of(const Row& row, const Function& function) {
    return sum_of(row.size,
                  [&](int64_t i, int64_t count) { return function(load(row.in + i, count)); });
}

float sum(const Row& row) {
    return sum_of(row, [](F32 x) { return x; });
}

float sum_squares(const Row& row, float centre) {
    return sum_of(row, [=](F32 x) { return (x - centre) * (x - centre); });
}

// With a sign of -1, the smallest.
float largest(const Row& row, float sign, uint32_t flags = 0) {
    const auto term = [&](int64_t i, int64_t count) { return sign * load(row.in + i, count); };
    if (flags & VNPU_ROW_SKIP_NAN) {
        return sign * fold(row.size, -infinity, term, [](F32 a, F32 b) { return at_least(a, b); });
    }
    return sign * fold(row.size, -infinity, term, [](F32 a, F32 b) { return maximum(a, b); });
}

int64_t position_of(const Row& row, float value, bool last) {
    for (int64_t i = 0; i < row.size; ++i) {
        const int64_t position = last ? row.size - 1 - i : i;
        if (row.in[position] == value || __builtin_isnan(row.in[position])) {
            return position;
        }
    }
    return -1;
}

float log_sum_exp(const Row& row) {
    const float most = largest(row, 1);
    if (!__builtin_isfinite(most)) {
        return most;
    }
    return most + __builtin_logf(sum_of(row, [=](F32 x) { return exp(x - most); }));
}

void fill(float* out, int64_t size, float value) {
    for_each_vector(size, [&](int64_t i, int64_t count) { store(out + i, splat(value), count); });
}

// The largest of `shifted` is 0. Alone, its term of 1 would drown the others that are small.
float log_of_total(const float* shifted, int64_t size, float total) {
    if (total > 1.125f) {
        return __builtin_logf(total);
    }
    return __builtin_log1pf(sum_of(size, [=](int64_t i, int64_t count) {
        const F32 x = load(shifted + i, count);
        return x < 0 ? exp_of_negative(x) : splat(0);
    }));
}

// logit(first, count) gives the first `visible` inputs, and the others are -infinity.
template <bool takes_logarithm, typename Logit>
VNPU_INLINE void softmax_of(const Row& row, int64_t visible, uint32_t flags, const Logit& logit) {
    // This may overlook a NaN, which then spoils the total.
    float most = fold(visible, -infinity, logit, [](F32 a, F32 b) { return at_least(a, b); });
    most = most == -infinity ? 0 : most;
    float* out = row.out;
    const auto power = [&](int64_t i, int64_t count) __attribute__((always_inline)) {
        const F32 shifted = logit(i, count) - most;
        const F32 value = exp_of_negative(shifted);
        store(out + i, takes_logarithm ? shifted : value, count);
        return value;
    };
    const float total = sum_of(visible, power);
    if (!(total > 0)) {
        const bool zeros =
            (flags & VNPU_ROW_ZERO_NAN) || (total == 0 && (flags & VNPU_ROW_ZERO_MASKED));
        return fill(out, row.size, zeros ? 0.0f : __builtin_nanf(""));
    }
    const float correction = takes_logarithm ? log_of_total(out, visible, total) : 1.0f / total;
    for_each_vector(visible, [&](int64_t i, int64_t count) {
        const F32 value = load(out + i, count);
        store(out + i, takes_logarithm ? value - correction : value * correction, count);
    });
    fill(out + visible, row.size - visible, takes_logarithm ? -infinity : 0.0f);
}

template <bool takes_logarithm>
void softmax(const Row& row, const RowBlock& block, int64_t number) {
    int64_t visible = block.flags & VNPU_ROW_CAUSAL ? block.visible + number : row.size;
    visible = visible < 0 ? 0 : (visible < row.size ? visible : row.size);
    const auto scaled = [in = row.in, alpha = block.alpha](int64_t i, int64_t count) {
        return alpha * load(in + i, count);
    };
    if (!row.bias) {
        return softmax_of<takes_logarithm>(row, visible, block.flags, scaled);
    }
    softmax_of<takes_logarithm>(row, visible, block.flags,
                                [scaled, bias = row.bias](int64_t i, int64_t count) {
                                    return scaled(i, count) + load(bias + i, count);
                                });
}

void normalize(Row row, float mean, float epsilon) {
    const float variance = sum_squares(row, mean) / static_cast<float>(row.size);
    const float factor = 1.0f / __builtin_sqrtf(variance + epsilon);
    for_each_vector(row.size, [&](int64_t i, int64_t count) {
        F32 x = (load(row.in + i, count) - mean) * factor;
        if (row.scale) {
            x *= load(row.scale + i, count);
        }
        if (row.bias) {
            x += load(row.bias + i, count);
        }
        store(row.out + i, x, count);
    });
}

bool apply(const RowBlock& block, const Row& row, int64_t number) {
    const auto size = static_cast<float>(row.size);
    switch (block.function) {
    case VNPU_ROW_SUM:
        *row.out = sum(row);
        return true;
    case VNPU_ROW_MEAN:
        *row.out = sum(row) / size;
        return true;
    case VNPU_ROW_MAX:
        *row.out = largest(row, 1, block.flags);
        return true;
    case VNPU_ROW_MIN:
        *row.out = largest(row, -1, block.flags);
        return true;
    case VNPU_ROW_SUM_SQUARES:
        *row.out = sum_squares(row, 0);
        return true;
    case VNPU_ROW_L1:
        *row.out = sum_of(row, [](F32 x) { return absolute(x); });
        return true;
    case VNPU_ROW_L2:
        *row.out = __builtin_sqrtf(sum_squares(row, 0));
        return true;
    case VNPU_ROW_LOG_SUM:
        *row.out = __builtin_logf(sum(row));
        return true;
    case VNPU_ROW_LOG_SUM_EXP:
        *row.out = log_sum_exp(row);
        return true;
    case VNPU_ROW_ARGMAX:
    case VNPU_ROW_ARGMIN: {
        const float best = largest(row, block.function == VNPU_ROW_ARGMAX ? 1 : -1);
        store(row.out, position_of(row, best, block.flags & VNPU_ROW_LAST_INDEX));
        return true;
    }
    case VNPU_ROW_SOFTMAX:
        softmax<false>(row, block, number);
        return true;
    case VNPU_ROW_LOG_SOFTMAX:
        softmax<true>(row, block, number);
        return true;
    case VNPU_ROW_LAYER_NORM:
        normalize(row, sum(row) / size, block.alpha);
        return true;
    case VNPU_ROW_RMS_NORM:
        normalize(row, 0, block.alpha);
        return true;
    default:
        return false;
    }
}

}  // namespace

bool row(const RowBlock& block) {
    for (int64_t r = 0; r < block.rows; ++r) {
        const auto at = [r](Rows rows) {
            return reinterpret_cast<float*>(rows.data + r * rows.stride);
        };
        const Row one = {at(block.out), at(block.in), at(block.scale), at(block.bias),
                         block.columns};
        if (!apply(block, one, r)) {
            return false;
        }
    }
    return true;
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
