// SPDX-License-Identifier: MIT
#include "graph/passes/bounds.h"

#include <cmath>

#include "graph/passes/rewriter.h"

namespace vnpu::graph {
namespace {

constexpr uint64_t max_inspected_bytes = 65536;
constexpr int max_depth = 8;  // enough for the factors of a batch normalisation

struct Interval {
    bool is_finite() const { return std::isfinite(low) && std::isfinite(high); }

    double low = -HUGE_VAL;
    double high = HUGE_VAL;
};

Interval of_elements(const Literal& literal) {
    Interval interval{HUGE_VAL, -HUGE_VAL};
    for (int64_t index = 0; index < literal.size(); ++index) {
        const double element = literal.real(index);
        if (std::isnan(element)) {
            return {};
        }
        interval = {std::min(interval.low, element), std::max(interval.high, element)};
    }
    return interval;
}

Interval times(const Interval& a, const Interval& b) {
    const auto [low, high] =
        std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    return {low, high};
}

Interval of_function(const op::Elementwise& attributes, const Interval& a, const Interval& b) {
    switch (attributes.function) {
    case VNPU_FN_AFFINE: {
        const Interval scaled = times(a, {attributes.alpha, attributes.alpha});
        return {scaled.low + attributes.beta, scaled.high + attributes.beta};
    }
    case VNPU_FN_SQRT:
        return {std::sqrt(a.low), std::sqrt(a.high)};
    case VNPU_FN_ADD:
        return {a.low + b.low, a.high + b.high};
    case VNPU_FN_MUL:
        return times(a, b);
    case VNPU_FN_DIV:
        return b.low > 0 ? times(a, {1 / b.high, 1 / b.low}) : Interval{};
    default:
        return {};
    }
}

Interval interval_of(const Value* value, int depth) {
    if (value->is_known()) {
        return of_elements(*value->literal);
    }
    if (!value->is_constant || depth == 0) {
        return {};
    }
    if (value->is_stored()) {
        const std::shared_ptr<const Literal> elements = inspect(*value);
        return elements ? of_elements(*elements) : Interval{};
    }
    const Node& node = *value->producer;
    const auto* function = node.as<op::Elementwise>();
    const bool is_f32 = value->type == VNPU_TYPE_F32;
    const bool keeps_values = node.traits().is_view || (node.as<op::Cast>() && is_f32);
    if (!keeps_values && !(is_f32 && function && is_function(node, function->function))) {
        return {};
    }
    const Interval a = interval_of(node.operands[0], depth - 1);
    if (keeps_values) {
        return a;
    }
    const Interval b = node.operand(1) ? interval_of(node.operands[1], depth - 1) : a;
    const Interval result =
        a.is_finite() && b.is_finite() ? of_function(*function, a, b) : Interval{};
    return std::max(-result.low, result.high) < 0x1p127 ? result : Interval{};
}

}  // namespace

std::shared_ptr<const Literal> inspect(const Value& value) {
    if (!value.is_stored() || value.data.size() > max_inspected_bytes) {
        return nullptr;
    }
    return value.literal ? value.literal
                         : std::make_shared<Literal>(Literal::from_bytes(
                               value.type, value.shape, value.data.bytes().data()));
}

double magnitude_bound(const Value* value) {
    const Interval interval = interval_of(value, max_depth);
    return interval.is_finite() ? std::max(-interval.low, interval.high) : HUGE_VAL;
}

bool byte_sums_fit(const Node& product, const Dims& weights) {
    const int64_t terms = product.as<op::MatMul>() ? weights[weights.size() - 2]
                                                   : element_count(weights.part(1, weights.size()));
    return terms != dynamic && terms <= INT32_MAX / (UINT8_MAX * UINT8_MAX);
}

}  // namespace vnpu::graph
