// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <type_traits>

#include "datapath/scalar_functions.h"

namespace vnpu::datapath {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <typename T>
struct Row {
    T* out;
    std::span<const T> in;
    const T* scale;
    const T* bias;
};

// Integers are added and multiplied unsigned, which wraps.
template <typename T>
using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;

template <typename T, typename Term>
Sum<T> sum_of(std::span<const T> in, const Term& term) {
    Sum<T> sum = 0;
    for (const T value : in) {
        sum += term(value);
    }
    return sum;
}

template <typename T>
Sum<T> sum(std::span<const T> in) {
    return sum_of(in, [](T x) { return static_cast<Sum<T>>(x); });
}

template <typename T>
Sum<T> sum_squares(std::span<const T> in, Sum<T> centre = 0) {
    return sum_of(in, [=](T x) { return (x - centre) * (x - centre); });
}

template <typename T>
T mean(std::span<const T> in) {
    if constexpr (std::is_integral_v<T>) {
        const auto total = std::accumulate(in.begin(), in.end(), __int128_t{0});
        return in.empty() ? 0 : static_cast<T>(total / std::ssize(in));
    } else {
        return static_cast<T>(sum(in)) / static_cast<T>(in.size());
    }
}

template <typename T>
int64_t find_extreme(std::span<const T> in, bool largest, bool last) {
    int64_t found = -1;
    T best{};
    for (size_t i = 0; i < in.size(); ++i) {
        const T value = in[i];
        if (found >= 0 && (largest ? value < best : value > best)) {
            continue;
        }
        const bool wins = std::isnan(best) ? last && std::isnan(value) : last || value != best;
        if (found < 0 || wins) {
            found = static_cast<int64_t>(i);
            best = value;
        }
    }
    return found;
}

template <typename T>
T extreme(std::span<const T> in, bool largest, bool skips_nan = false) {
    using Limits = std::numeric_limits<T>;
    T best = largest ? Limits::min() : Limits::max();
    if constexpr (Limits::has_infinity) {
        best = largest ? -Limits::infinity() : Limits::infinity();
    }
    for (const T value : in) {
        if (std::isnan(value) && !skips_nan) {
            return value;
        }
        best = largest ? std::max(best, value) : std::min(best, value);
    }
    return best;
}

// Writes every running total if `out` is given. Returns the last.
template <typename T>
T scan(std::span<const T> in, T* out, bool multiply, bool exclusive) {
    Sum<T> total = multiply ? 1 : 0;
    for (size_t i = 0; i < in.size(); ++i) {
        const Sum<T> before = total;
        total = multiply ? total * in[i] : total + in[i];
        if (out) {
            out[i] = static_cast<T>(exclusive ? before : total);
        }
    }
    return static_cast<T>(total);
}

double log_sum_exp(std::span<const double> in) {
    const double most = extreme(in, true);
    if (!std::isfinite(most)) {
        return most;
    }
    return most + std::log(sum_of(in, [=](double x) { return std::exp(x - most); }));
}

void softmax(const Row<double>& row, const RowBlock& block, int64_t number) {
    const std::span<double> out(row.out, row.in.size());
    for (int64_t i = 0; i < block.columns; ++i) {
        const bool hidden = (block.flags & VNPU_ROW_CAUSAL) && i >= block.visible + number;
        out[i] = hidden ? -infinity : block.alpha * row.in[i] + (row.bias ? row.bias[i] : 0);
    }
    const double most = extreme<double>(out, true);
    if ((most == -infinity && (block.flags & VNPU_ROW_ZERO_MASKED)) ||
        (!std::isfinite(most) && (block.flags & VNPU_ROW_ZERO_NAN))) {
        return std::fill(out.begin(), out.end(), 0.0);
    }
    const double total = sum_of<double>(out, [=](double x) { return std::exp(x - most); });
    // The term of 1 that a single largest element gives would drown the others that are small.
    const auto lesser = [=](double x) { return x < most ? std::exp(x - most) : 0; };
    const double logarithm = total < 2 ? std::log1p(sum_of<double>(out, lesser)) : std::log(total);
    for (double& x : out) {
        x = block.function == VNPU_ROW_SOFTMAX ? std::exp(x - most) / total : x - most - logarithm;
    }
}

void normalize(const Row<double>& row, double centre, double epsilon) {
    const double variance = sum_squares(row.in, centre) / static_cast<double>(row.in.size());
    const double deviation = std::sqrt(variance + epsilon);
    for (size_t i = 0; i < row.in.size(); ++i) {
        row.out[i] = (row.in[i] - centre) / deviation * (row.scale ? row.scale[i] : 1) +
                     (row.bias ? row.bias[i] : 0);
    }
}

// The functions without an integer form. All of them have a vector form in F32.
void apply_floating(const RowBlock& block, const Row<double>& row, int64_t number) {
    switch (block.function) {
    case VNPU_ROW_L2:
        *row.out = std::sqrt(sum_squares(row.in));
        break;
    case VNPU_ROW_LOG_SUM:
        *row.out = std::log(sum(row.in));
        break;
    case VNPU_ROW_LOG_SUM_EXP:
        *row.out = log_sum_exp(row.in);
        break;
    case VNPU_ROW_LAYER_NORM:
        return normalize(row, mean(row.in), block.alpha);
    case VNPU_ROW_RMS_NORM:
        return normalize(row, 0, block.alpha);
    default:
        return softmax(row, block, number);
    }
}

template <typename T>
void apply(const RowBlock& block, const Row<T>& row, int64_t number) {
    const uint32_t function = block.function;
    switch (function) {
    case VNPU_ROW_SUM:
        *row.out = static_cast<T>(sum(row.in));
        break;
    case VNPU_ROW_MEAN:
        *row.out = mean(row.in);
        break;
    case VNPU_ROW_PROD:
        *row.out = scan<T>(row.in, nullptr, true, false);
        break;
    case VNPU_ROW_MAX:
    case VNPU_ROW_MIN:
        *row.out = extreme(row.in, function == VNPU_ROW_MAX, block.flags & VNPU_ROW_SKIP_NAN);
        break;
    case VNPU_ROW_SUM_SQUARES:
        *row.out = static_cast<T>(sum_squares(row.in));
        break;
    case VNPU_ROW_L1:
        *row.out = static_cast<T>(sum_of(
            row.in, [](T x) { return x < 0 ? -static_cast<Sum<T>>(x) : static_cast<Sum<T>>(x); }));
        break;
    case VNPU_ROW_ARGMAX:
    case VNPU_ROW_ARGMIN:
        *reinterpret_cast<int64_t*>(row.out) =
            find_extreme(row.in, function == VNPU_ROW_ARGMAX, block.flags & VNPU_ROW_LAST_INDEX);
        break;
    case VNPU_ROW_CUMSUM:
    case VNPU_ROW_CUMPROD:
        scan(row.in, row.out, function == VNPU_ROW_CUMPROD, block.flags & VNPU_ROW_EXCLUSIVE);
        break;
    default:
        if constexpr (std::is_same_v<T, double>) {
            apply_floating(block, row, number);
        }
    }
}

template <typename T>
void apply_to_rows(const RowBlock& block) {
    for (int64_t r = 0; r < block.rows; ++r) {
        const auto at = [r](Rows rows) {
            return reinterpret_cast<T*>(rows.data + r * rows.stride);
        };
        const std::span<const T> in(at(block.in), block.columns);
        apply<T>(block, {at(block.out), in, at(block.scale), at(block.bias)}, r);
    }
}

}  // namespace

Forms row_function_forms(uint32_t function) {
    switch (function) {
    case VNPU_ROW_SUM ... VNPU_ROW_L1:
    case VNPU_ROW_ARGMAX:
    case VNPU_ROW_ARGMIN:
    case VNPU_ROW_CUMSUM:
    case VNPU_ROW_CUMPROD:
        return Forms::both;
    case VNPU_ROW_L2 ... VNPU_ROW_LOG_SUM_EXP:
    case VNPU_ROW_SOFTMAX ... VNPU_ROW_RMS_NORM:
        return Forms::floating;
    default:
        return Forms::none;
    }
}

void scalar_row(const RowBlock& block, uint32_t format) {
    switch (format) {
    case VNPU_FORMAT_F32:
        return apply_to_rows<float>(block);
    case VNPU_FORMAT_F64:
        return apply_to_rows<double>(block);
    case VNPU_FORMAT_I64:
        return apply_to_rows<int64_t>(block);
    default:
        return apply_to_rows<uint64_t>(block);
    }
}

}  // namespace vnpu::datapath
