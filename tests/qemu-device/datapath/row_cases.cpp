// SPDX-License-Identifier: MIT
// ROW.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "qemu-device/datapath/case.h"

namespace vnpu::datapath::test {
namespace {

using Values = std::vector<Number>;

struct Row {
    Values in;
    Values scale;
    Values bias;
    int64_t number;
};

template <typename Term>
Number total(const Values& values, Term term) {
    return std::transform_reduce(values.begin(), values.end(), 0.0L, std::plus{}, term);
}

Number total(const Values& values) {
    return total(values, [](Number x) { return x; });
}

Number extreme(const Values& values, uint32_t function, Number identity) {
    return std::accumulate(values.begin(), values.end(), identity,
                           [=](Number a, Number b) { return apply(function, a, b, 0, 0, 0); });
}

Number position_of(const Values& values, Number wanted, bool last) {
    Number found = -1;
    for (size_t i = 0; i < values.size(); ++i) {
        const bool matches = values[i] == wanted || (std::isnan(values[i]) && std::isnan(wanted));
        found = matches && (last || found < 0) ? i : found;
    }
    return found;
}

// The identity, and then each running total. Integers wrap.
Values scan(const Values& values, bool multiply, uint32_t arithmetic) {
    Values totals = {multiply ? 1.0L : 0.0L};
    for (const Number x : values) {
        const Number last = totals.back();
        if (is_float(arithmetic)) {
            totals.push_back(multiply ? last * x : last + x);
        } else {
            totals.push_back(
                convert(multiply ? wrap(last) * wrap(x) : wrap(last) + wrap(x), false, arithmetic));
        }
    }
    return totals;
}

Values softmax(const vnpu_tensor_row& fields, const Row& row) {
    Values out(row.in.size());
    for (size_t i = 0; i < out.size(); ++i) {
        const bool hidden = (fields.flags & VNPU_ROW_CAUSAL) &&
                            static_cast<int64_t>(i) > row.number + fields.causal_offset;
        out[i] = hidden ? -infinity : fields.alpha * row.in[i] + row.bias[i];
    }
    const Number most = extreme(out, VNPU_FN_MAX, -infinity);
    if ((most == -infinity && (fields.flags & VNPU_ROW_ZERO_MASKED)) ||
        (!std::isfinite(most) && (fields.flags & VNPU_ROW_ZERO_NAN))) {
        return Values(out.size());
    }
    const Number sum = total(out, [=](Number x) { return std::exp(x - most); });
    for (Number& x : out) {
        x = fields.function == VNPU_ROW_SOFTMAX ? std::exp(x - most) / sum
                                                : x - most - std::log(sum);
    }
    return out;
}

Values normalize(const Row& row, bool centred, Number epsilon) {
    const Number size = row.in.size();
    const Number mean = centred ? total(row.in) / size : 0;
    const Number variance = total(row.in, [=](Number x) { return (x - mean) * (x - mean); }) / size;
    Values out(row.in.size());
    for (size_t i = 0; i < out.size(); ++i) {
        out[i] = (row.in[i] - mean) / std::sqrt(variance + epsilon) * row.scale[i] + row.bias[i];
    }
    return out;
}

Values reference(const vnpu_tensor_row& fields, const Row& row, uint32_t arithmetic) {
    const bool floating = is_float(arithmetic);
    const auto sum_of = [&](uint32_t function) {
        Values terms = row.in;
        for (Number& x : terms) {
            x = floating || function != VNPU_FN_MUL ? apply(function, x, x, 0, 0, 0)
                                                    : wrap(x) * wrap(x);
        }
        return scan(terms, false, arithmetic).back();
    };
    const Number most = extreme(row.in, VNPU_FN_MAX, convert(-infinity, true, arithmetic));
    const Number least = extreme(row.in, VNPU_FN_MIN, convert(infinity, true, arithmetic));
    switch (fields.function) {
    case VNPU_ROW_SUM:
        return {sum_of(VNPU_FN_IDENTITY)};
    case VNPU_ROW_MEAN: {
        if (floating) {
            return {sum_of(VNPU_FN_IDENTITY) / row.in.size()};
        }
        __int128_t exact = 0;
        for (const Number x : row.in) {
            exact += static_cast<__int128_t>(x);
        }
        exact /= std::max<int64_t>(std::ssize(row.in), 1);
        return {static_cast<Number>(exact)};
    }
    case VNPU_ROW_PROD:
        return {scan(row.in, true, arithmetic).back()};
    case VNPU_ROW_MAX:
        return {arithmetic == VNPU_FORMAT_U64 ? extreme(row.in, VNPU_FN_MAX, 0) : most};
    case VNPU_ROW_MIN:
        return {least};
    case VNPU_ROW_SUM_SQUARES:
        return {sum_of(VNPU_FN_MUL)};
    case VNPU_ROW_L1:
        return {sum_of(VNPU_FN_ABS)};
    case VNPU_ROW_L2:
        return {std::sqrt(sum_of(VNPU_FN_MUL))};
    case VNPU_ROW_LOG_SUM:
        return {std::log(sum_of(VNPU_FN_IDENTITY))};
    case VNPU_ROW_LOG_SUM_EXP:
        return {std::log(sum_of(VNPU_FN_EXP))};
    case VNPU_ROW_ARGMAX:
    case VNPU_ROW_ARGMIN: {
        const Number wanted =
            fields.function == VNPU_ROW_ARGMAX ? extreme(row.in, VNPU_FN_MAX, -infinity) : least;
        return {position_of(row.in, wanted, fields.flags & VNPU_ROW_LAST_INDEX)};
    }
    case VNPU_ROW_CUMSUM:
    case VNPU_ROW_CUMPROD: {
        Values totals = scan(row.in, fields.function == VNPU_ROW_CUMPROD, arithmetic);
        totals.erase(fields.flags & VNPU_ROW_EXCLUSIVE ? totals.end() - 1 : totals.begin());
        return totals;
    }
    case VNPU_ROW_LAYER_NORM:
    case VNPU_ROW_RMS_NORM:
        return normalize(row, fields.function == VNPU_ROW_LAYER_NORM, fields.alpha);
    default:
        return softmax(fields, row);
    }
}

// The size of the terms whose rounding shows in a result, besides the result's own.
Number error_scale(uint32_t function, const Row& row) {
    const Number magnitude = total(row.in, [](Number x) { return std::abs(x); });
    switch (function) {
    case VNPU_ROW_SUM:
    case VNPU_ROW_CUMSUM:
        return magnitude;
    case VNPU_ROW_MEAN:
        return magnitude / row.in.size();
    case VNPU_ROW_LOG_SUM:
    case VNPU_ROW_LOG_SUM_EXP:
    case VNPU_ROW_LOG_SOFTMAX:
    case VNPU_ROW_LAYER_NORM:
    case VNPU_ROW_RMS_NORM:
        return 4;
    default:
        return 0;
    }
}

uint32_t flags_of(uint32_t function) {
    switch (function) {
    case VNPU_ROW_MAX:
    case VNPU_ROW_MIN:
        return VNPU_ROW_SKIP_NAN;
    case VNPU_ROW_ARGMAX:
    case VNPU_ROW_ARGMIN:
        return VNPU_ROW_LAST_INDEX;
    case VNPU_ROW_CUMSUM:
    case VNPU_ROW_CUMPROD:
        return VNPU_ROW_EXCLUSIVE;
    case VNPU_ROW_SOFTMAX:
        return VNPU_ROW_CAUSAL | VNPU_ROW_ZERO_MASKED | VNPU_ROW_ZERO_NAN;
    default:
        return function == VNPU_ROW_LOG_SOFTMAX ? VNPU_ROW_CAUSAL : 0;
    }
}

}  // namespace

Case row_case(uint64_t seed) {
    constexpr uint32_t reductions = VNPU_ROW_ARGMIN + 1;
    constexpr uint32_t functions = reductions + VNPU_ROW_RMS_NORM - VNPU_ROW_CUMSUM + 1;
    Case test(seed);
    const uint32_t number = seed % functions;
    const bool reduces = number < reductions;
    const uint32_t function = reduces ? number : number - reductions + VNPU_ROW_CUMSUM;
    const bool finds_index = function == VNPU_ROW_ARGMAX || function == VNPU_ROW_ARGMIN;
    const bool selects = finds_index || function == VNPU_ROW_MAX || function == VNPU_ROW_MIN;
    const bool needs_float = function >= VNPU_ROW_SOFTMAX ||
                             (function >= VNPU_ROW_L2 && function <= VNPU_ROW_LOG_SUM_EXP);

    const uint32_t format = test.chance(20) ? VNPU_FORMAT_F64 : test.any_format();
    uint32_t arithmetic = is_float(format) || needs_float ? VNPU_FORMAT_F32 : VNPU_FORMAT_I64;
    if (format == VNPU_FORMAT_F64 || (format == VNPU_FORMAT_U64 && !needs_float)) {
        arithmetic = format;
    }
    Generator values = test.reals(is_float(format) && function != VNPU_ROW_LOG_SUM ? -4 : 0, 4);
    if (!is_float(arithmetic) || (selects && test.chance(50))) {
        values = test.any_values(format);
    } else if (function == VNPU_ROW_PROD || function == VNPU_ROW_CUMPROD) {
        values = test.reals(0.9, 1.1);
    }

    const int64_t length = test.integer(test.chance(5) ? 0 : 1, test.chance(95) ? 150 : 5000);
    const Index outer = test.any_extents(3, std::min<int64_t>(6000 / (length + 1), 100));
    Index extents = outer;
    extents.push_back(length);
    const Tensor in = test.tensor(format, extents, Layout::scattered, values);
    Tensor scale;
    Tensor bias;
    if (function >= VNPU_ROW_LAYER_NORM && test.chance(70)) {
        scale = test.tensor(test.pick({VNPU_FORMAT_F32, VNPU_FORMAT_F16}), extents,
                            Layout::broadcast, test.reals(-2, 2));
    }
    if (function >= VNPU_ROW_SOFTMAX && test.chance(70)) {
        const int masked = function < VNPU_ROW_LAYER_NORM ? 30 : 0;
        bias = test.tensor(
            test.pick({VNPU_FORMAT_F32, VNPU_FORMAT_F16}), extents, Layout::broadcast,
            [&]() -> Number {
                if (test.chance(masked)) {
                    return test.integer(0, 300) == 0 ? test.chance(50) ? NAN : infinity : -infinity;
                }
                return test.real(-2, 2);
            });
    }
    uint32_t out_format = is_float(format) || !is_float(arithmetic) ? format : arithmetic;
    if (finds_index) {
        out_format = test.pick({VNPU_FORMAT_I64, VNPU_FORMAT_I32});
    }
    const Tensor out = !reduces && out_format == format && test.chance(30)
                           ? in
                           : test.tensor(out_format, reduces ? outer : extents, Layout::scattered);
    const vnpu_tensor_row fields = {
        .function = function,
        .flags = static_cast<uint32_t>(test.integer(0, 63)) & flags_of(function),
        .alpha = static_cast<float>(test.real(0.2, 1)),
        .causal_offset = static_cast<int32_t>(test.integer(-3, length)),
        .shape = shape_of(extents),
        .out = out.view(),
        .in = in.view(),
        .scale = scale.view(),
        .bias = bias.view()};

    for_each_index(outer, [&](Index index) {
        Row row = {.number = index.empty() ? 0 : index.back()};
        index.push_back(0);
        for (; index.back() < length; index.back()++) {
            row.in.push_back(test.get(in, index));
            row.scale.push_back(scale.format ? test.get(scale, index) : 1);
            row.bias.push_back(bias.format ? test.get(bias, index) : 0);
        }
        if (fields.flags & VNPU_ROW_SKIP_NAN) {
            std::erase_if(row.in, [](Number x) { return std::isnan(x); });
        }
        const Number unit = spacing(1, arithmetic) * (8 + std::sqrt(static_cast<Number>(length)));
        const Number terms = error_scale(function, row);
        index.back() = 0;
        for (const Number value : reference(fields, row, arithmetic)) {
            if (selects || !is_float(arithmetic) || !std::isfinite(value)) {
                test.expect(out.at(index), out_format, convert(value, false, out_format));
            } else {
                test.expect(out.at(index), out_format, value, unit * (std::abs(value) + terms));
            }
            index.back()++;
        }
    });
    test.describe(VNPU_TENSOR_ROW, fields);
    return test;
}

}  // namespace vnpu::datapath::test
