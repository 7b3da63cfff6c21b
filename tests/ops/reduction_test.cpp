// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "ops/fixture.h"

namespace vnpu::ops_test {
namespace {

using Row = std::vector<double>;

// Splits an index into its row, and its position within that row.
struct Rows {
    Shape key(Shape index) const {
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            index[axis] = (axes >> axis & 1) != 0 ? 0 : index[axis];
        }
        return index;
    }

    int64_t position(const Shape& index) const {
        int64_t result = 0;
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            result = (axes >> axis & 1) != 0 ? result * shape[axis] + index[axis] : result;
        }
        return result;
    }

    // Computes `transform` of a row once, when one of its elements is first asked for.
    Reference reference(Reference value, std::function<Row(Row)> transform) const {
        return [*this, value = std::move(value), transform = std::move(transform),
                done = std::map<Shape, Row>()](const Shape& index) mutable {
            const Shape start = key(index);
            Row& row = done[start];
            if (row.empty()) {
                Shape extents = shape, source = start;
                for (size_t axis = 0; axis < shape.size(); ++axis) {
                    extents[axis] = (axes >> axis & 1) != 0 ? shape[axis] : 1;
                }
                for_each_index(extents, [&](const Shape& within) {
                    std::transform(within.begin(), within.end(), start.begin(), source.begin(),
                                   std::plus());
                    row.push_back(value(source));
                });
                row = transform(std::move(row));
            }
            return row[position(index)];
        };
    }

    Reference reference(const Tensor* in, std::function<Row(Row)> transform) const {
        return reference([in](const Shape& i) { return in->at(i); }, std::move(transform));
    }

    Shape shape;
    uint32_t axes;
};

Rows any_rows(Fixture& f, int64_t max_elements = 600) {
    const Shape shape = f.any_shape(1, 5, max_elements);
    return {shape, static_cast<uint32_t>(f.between(0, (1 << shape.size()) - 1))};
}

template <typename Term>
double sum(const Row& row, Term term) {
    return std::accumulate(row.begin(), row.end(), 0.0,
                           [&](double total, double x) { return total + term(x); });
}

double reduce(uint32_t function, bool last, Row row) {
    const double total = sum(row, std::identity());
    const double squares = sum(row, [](double x) { return x * x; });
    switch (function) {
    case VNPU_ROW_SUM:
        return total;
    case VNPU_ROW_MEAN:
        return total / static_cast<double>(row.size());
    case VNPU_ROW_PROD:
        return std::accumulate(row.begin(), row.end(), 1.0, std::multiplies());
    case VNPU_ROW_MAX:
        return *std::max_element(row.begin(), row.end());
    case VNPU_ROW_MIN:
        return *std::min_element(row.begin(), row.end());
    case VNPU_ROW_SUM_SQUARES:
        return squares;
    case VNPU_ROW_L1:
        return sum(row, [](double x) { return std::abs(x); });
    case VNPU_ROW_L2:
        return std::sqrt(squares);
    case VNPU_ROW_LOG_SUM:
        return std::log(total);
    case VNPU_ROW_LOG_SUM_EXP:
        return std::log(sum(row, [](double x) { return std::exp(x); }));
    default:
        const double best =
            reduce(function == VNPU_ROW_ARGMAX ? VNPU_ROW_MAX : VNPU_ROW_MIN, last, row);
        return static_cast<double>(last ? row.rend() - std::find(row.rbegin(), row.rend(), best) - 1
                                        : std::find(row.begin(), row.end(), best) - row.begin());
    }
}

void check_reduce(Fixture& f, uint32_t function, const Rows& rows, vnpu_data_type type) {
    const bool finds = function >= VNPU_ROW_ARGMAX, last = finds && f.chance(2);
    const bool multiplies = function == VNPU_ROW_PROD;
    const Tensor* in = finds        ? f.input(type, rows.shape, 0, 100)
                       : multiplies ? f.input(type, rows.shape, 0.9999, 1.0001)
                                    : f.input(type, rows.shape, 0.5, 3);
    Shape shape = rows.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        shape[axis] = (rows.axes >> axis & 1) != 0 ? 1 : shape[axis];
    }
    const Tensor* out = f.output(finds ? VNPU_TYPE_I64 : VNPU_TYPE_F32, shape);
    const vnpu_reduce_desc desc{sizeof(desc), function, out, in, rows.axes, last};
    check(vnpu_op_reduce(f.stream(), &desc, nullptr));
    const bool truncates = function == VNPU_ROW_MEAN && !is_float(type);
    f.expect(out,
             rows.reference(in,
                            [&](Row row) {
                                const double result = reduce(function, last, std::move(row));
                                return Row{truncates ? std::trunc(result) : result};
                            }),
             multiplies ? 1e-3 : 2e-5);
}

void check_scan(Fixture& f, const Shape& shape, uint32_t axis, vnpu_data_type type,
                uint32_t flags) {
    const bool is_sum = f.chance(2);
    const Tensor* in =
        is_sum ? f.input(type, shape, 0, 3) : f.tensor(type, shape, [&](const Shape&) {
            return f.pick({-1, 1});
        });
    const Tensor* out = f.output(type, shape);
    const vnpu_scan_desc desc{
        sizeof(desc), is_sum ? VNPU_ROW_CUMSUM : VNPU_ROW_CUMPROD, out, in, axis, flags};
    check(vnpu_op_scan(f.stream(), &desc, nullptr));
    f.expect(out,
             Rows{shape, 1u << axis}.reference(
                 in,
                 [&](Row row) {
                     double total = is_sum ? 0 : 1;
                     for (size_t i = 0; i < row.size(); ++i) {
                         double& x = row[(flags & VNPU_SCAN_REVERSE) != 0 ? row.size() - 1 - i : i];
                         const double before = std::exchange(total, is_sum ? total + x : total * x);
                         x = (flags & VNPU_SCAN_EXCLUSIVE) != 0 ? before : total;
                     }
                     return row;
                 }),
             1e-5);
}

void check_softmax(Fixture& f, const Rows& rows, vnpu_data_type type, uint32_t flags) {
    // A few large values keep the results of a long row above the tolerance.
    const Tensor* in = f.tensor(type, rows.shape, [&](const Shape& i) {
        return static_cast<double>(f.between(-64, 64)) / 16 + (i.back() == 0 ? 24 : 0);
    });
    const Tensor* bias = f.chance(2) ? f.input(type, f.broadcastable(rows.shape)) : nullptr;
    const Tensor* out = f.output(type, rows.shape);
    const float scale = 0.5;
    const vnpu_softmax_desc desc{sizeof(desc), flags, out, in, bias, &scale, rows.axes};
    check(vnpu_op_softmax(f.stream(), &desc, nullptr));
    const auto logit = [&](const Shape& i) { return scale * in->at(i) + (bias ? bias->at(i) : 0); };
    f.expect(out,
             rows.reference(logit,
                            [&](Row row) {
                                const double total = reduce(VNPU_ROW_LOG_SUM_EXP, false, row);
                                for (double& x : row) {
                                    x = flags == VNPU_SOFTMAX_LOG ? x - total : std::exp(x - total);
                                }
                                return row;
                            }),
             1e-5);
}

void check_normalize(Fixture& f, const Rows& rows, vnpu_data_type type, uint32_t function) {
    const Tensor* in = f.input(type, rows.shape, -1, 4);
    const Tensor* scale = f.chance(4) ? nullptr : f.input(type, f.broadcastable(rows.shape));
    const Tensor* bias = f.chance(3) ? nullptr : f.input(type, f.broadcastable(rows.shape));
    const Tensor* out = f.output(type, rows.shape);
    const vnpu_normalize_desc desc{sizeof(desc), function, out, in, scale, bias, rows.axes, 0.125};
    check(vnpu_op_normalize(f.stream(), &desc, nullptr));
    const Reference normal = rows.reference(in, [&](Row row) {
        const double mean = function == VNPU_ROW_LAYER_NORM ? reduce(VNPU_ROW_MEAN, false, row) : 0;
        const double variance = sum(row, [&](double x) { return (x - mean) * (x - mean); }) /
                                static_cast<double>(row.size());
        for (double& x : row) {
            x = (x - mean) / std::sqrt(variance + desc.epsilon);
        }
        return row;
    });
    f.expect(
        out,
        [&](const Shape& i) {
            return normal(i) * (scale ? scale->at(i) : 1) + (bias ? bias->at(i) : 0);
        },
        2e-5);
}

TEST_CASE("every reduction works over any set of axes") {
    for_seeds(150, [](Fixture& f) {
        const auto function = f.between(VNPU_ROW_SUM, VNPU_ROW_ARGMIN);
        CAPTURE(function);
        check_reduce(f, function, any_rows(f), f.chance(2) ? VNPU_TYPE_F32 : f.any_type());
    });
}

TEST_CASE("reducing no elements gives the identity") {
    Fixture f(0);
    const Tensor* in = f.input(VNPU_TYPE_F32, {3, 0, 9});
    for (const auto& [function, identity] : std::map<uint32_t, double>{
             {VNPU_ROW_SUM, 0}, {VNPU_ROW_PROD, 1}, {VNPU_ROW_MAX, -INFINITY}}) {
        const Tensor* out = f.output(VNPU_TYPE_F32, {3, 1, 9});
        const vnpu_reduce_desc desc{sizeof(desc), function, out, in, 0b010};
        check(vnpu_op_reduce(f.stream(), &desc, nullptr));
        f.expect(out, [value = identity](const Shape&) { return value; });
    }
}

TEST_CASE("the extremes of no integers are those of their type") {
    Fixture f(0);
    for (const auto& [type, lowest, highest] : {std::tuple{VNPU_TYPE_I32, INT32_MIN, INT32_MAX},
                                                {VNPU_TYPE_I8, -128, 127},
                                                {VNPU_TYPE_U8, 0, 255},
                                                {VNPU_TYPE_BOOL, 0, 1}}) {
        for (const uint32_t function : {VNPU_ROW_MAX, VNPU_ROW_MIN}) {
            const Tensor* out = f.output(type, {3, 1, 9});
            const vnpu_reduce_desc desc{sizeof(desc), function, out, f.input(type, {3, 0, 9}),
                                        0b010};
            check(vnpu_op_reduce(f.stream(), &desc, nullptr));
            const double identity = function == VNPU_ROW_MAX ? lowest : highest;
            f.expect(out, [=](const Shape&) { return identity; });
        }
    }
}

TEST_CASE("scans run along any axis, either way") {
    for_seeds(40, [](Fixture& f) {
        const Shape shape = f.any_shape(1, 4);
        const auto axis = f.between(0, std::ssize(shape) - 1);
        const vnpu_data_type type = f.pick({VNPU_TYPE_F32, VNPU_TYPE_I32, VNPU_TYPE_F64});
        check_scan(f, shape, axis, type, f.between(0, 3));
    });
}

TEST_CASE("softmax works over any set of axes") {
    for_seeds(50, [](Fixture& f) {
        const Rows rows = any_rows(f);
        const vnpu_data_type type = f.narrow_float();
        check_softmax(f, rows, type, f.pick({0u, VNPU_SOFTMAX_LOG}));
    });
}

void check_masked_softmax(vnpu_data_type type, int64_t length) {
    Fixture f(0);
    const Tensor* in = f.tensor(
        type, {2, length}, [](const Shape& i) { return i[0] == 1 && i[1] == 0 ? 3 : -INFINITY; });
    for (const uint32_t flags : {0u, VNPU_SOFTMAX_ZERO_MASKED}) {
        const Tensor* out = f.output(type, in->extents());
        const vnpu_softmax_desc desc{sizeof(desc), flags, out, in, nullptr, nullptr, 0b10};
        check(vnpu_op_softmax(f.stream(), &desc, nullptr));
        f.expect(out, [&](const Shape& i) {
            return i[0] == 0 && flags == 0 ? NAN : i == Shape{1, 0} ? 1.0f : 0.0f;
        });
    }
}

TEST_CASE("a fully masked softmax row is NaN, or zeros on request") {
    check_masked_softmax(VNPU_TYPE_F32, 21);
}

TEST_CASE("normalisation works over any set of axes") {
    for_seeds(60, [](Fixture& f) {
        const Rows rows = any_rows(f);
        const vnpu_data_type type = f.narrow_float();
        check_normalize(f, rows, type, f.pick({VNPU_ROW_LAYER_NORM, VNPU_ROW_RMS_NORM}));
    });
}

TEST_CASE("top-k orders by value, then by position, with NaN the largest") {
    bool is_first = true;
    for_seeds(50, [&](Fixture& f) {
        // One case is too long for one launch.
        const bool is_long = std::exchange(is_first, false);
        Shape shape = is_long ? Shape{70'000} : f.any_shape(1, 3);
        const auto axis = static_cast<uint32_t>(f.between(0, std::ssize(shape) - 1));
        const Rows rows{shape, 1u << axis};
        const Tensor* in = f.input(f.any_type(), shape, -9, 9);
        if (in->type == VNPU_TYPE_F32) {
            in->set(Shape(shape.size()), NAN);
        }
        shape[axis] = f.between(is_long ? 68'000 : 0, shape[axis]);
        const Tensor* values = f.output(in->type, shape);
        const Tensor* indices = f.output(VNPU_TYPE_I64, shape);
        const vnpu_top_k_desc desc{sizeof(desc), f.chance(2), values, indices, in, axis};
        check(vnpu_op_top_k(f.stream(), &desc, nullptr));

        const Reference position = rows.reference(in, [&](const Row& row) {
            const auto rank = [&](double i) {
                const double value = row[static_cast<size_t>(i)];
                return (std::isnan(value) ? INFINITY : value) * (desc.flags != 0 ? 1 : -1);
            };
            Row order(row.size());
            std::iota(order.begin(), order.end(), 0);
            std::stable_sort(order.begin(), order.end(),
                             [&](double a, double b) { return rank(a) < rank(b); });
            return order;
        });
        CAPTURE(in->type, in->extents(), axis, desc.flags);
        f.expect(indices, position);
        f.expect(values, [&](Shape i) {
            i[axis] = static_cast<int64_t>(position(i));
            return in->at(i);
        });
    });
}

TEST_CASE("rows are shared between tiles", "[tiled]") {
    Fixture f(0);
    check_reduce(f, VNPU_ROW_MEAN, {{2, 7, 7, 520}, 0b0110}, VNPU_TYPE_F32);
    check_reduce(f, VNPU_ROW_SUM, {{140'000}, 0b1}, VNPU_TYPE_F32);
    check_softmax(f, {{3, 67, 200}, 0b100}, VNPU_TYPE_F32, 0);
    check_normalize(f, {{101, 384}, 0b10}, VNPU_TYPE_F32, VNPU_ROW_LAYER_NORM);
}

// One instruction takes about 160,000 elements of F64, and 2,600,000 of other types.
TEST_CASE("a row may exceed one instruction's limit", "[large]") {
    const Rows rows{{2, 340'001}, 0b10};
    for (uint32_t function = VNPU_ROW_SUM; function <= VNPU_ROW_ARGMIN; ++function) {
        CAPTURE(function);
        Fixture f(function);
        check_reduce(f, function, rows, VNPU_TYPE_F32);
        check_reduce(f, function, {{262'144}, 0b1}, VNPU_TYPE_I32);
    }
    for (uint32_t flags = 0; flags < 4; ++flags) {
        Fixture f(flags);
        check_scan(f, rows.shape, 1, VNPU_TYPE_F64, flags);
    }
    check_masked_softmax(VNPU_TYPE_F64, 170'000);
    Fixture f(0);
    check_softmax(f, {{2'700'000}, 0b1}, VNPU_TYPE_F32, 0);
    check_softmax(f, rows, VNPU_TYPE_F64, VNPU_SOFTMAX_LOG);
    check_normalize(f, {{2'700'000}, 0b1}, VNPU_TYPE_F16, VNPU_ROW_LAYER_NORM);
    check_normalize(f, rows, VNPU_TYPE_F64, VNPU_ROW_RMS_NORM);
}

}  // namespace
}  // namespace vnpu::ops_test
