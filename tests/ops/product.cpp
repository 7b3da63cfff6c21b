// SPDX-License-Identifier: MIT
#include "ops/product.h"

#include <algorithm>
#include <cmath>

namespace vnpu::ops_test {
namespace {

double value_or(const vnpu_tensor* tensor, std::span<const int64_t> index, double absent) {
    return tensor != nullptr ? static_cast<const Tensor*>(tensor)->at(index) : absent;
}

std::span<const int64_t> row_of(const Shape& index) {
    return std::span(index).first(index.size() - 1);
}

}  // namespace

Product::Product(Fixture& f, Arithmetic arithmetic, const Shape& out_shape, int64_t rows,
                 int64_t depth)
    : f_(f) {
    const int64_t columns = out_shape.back();
    const bool is_integer = arithmetic == Arithmetic::integer;
    vnpu_data_type out_type = VNPU_TYPE_F32;
    if (is_integer) {
        a_type = f.pick({VNPU_TYPE_U8, VNPU_TYPE_I8});
        b_type = f.pick({VNPU_TYPE_U8, VNPU_TYPE_I8});
        out_type = f.pick({VNPU_TYPE_I32, VNPU_TYPE_F32, VNPU_TYPE_U8, VNPU_TYPE_I8});
        a_zero_point = optional_vector(a_type, rows, 0, 20);
        b_zero_point = optional_vector(b_type, columns, 0, 20);
    } else if (arithmetic == Arithmetic::any_float) {
        a_type = f.narrow_float();
        b_type = f.narrow_float();
        out_type = f.narrow_float();
    }
    out = f.output(out_type, out_shape);
    epilogue.bias = is_integer ? optional_vector(VNPU_TYPE_I32, columns, -900, 900)
                               : optional_vector(a_type, columns, -2, 2);
    if (out_type == VNPU_TYPE_I32) {
        return;
    }

    // Keeps results near 1, whatever the depth.
    const auto terms = static_cast<float>(depth + 1);
    alpha_ = is_integer ? 1 / (4000 * terms) : 1 / std::sqrt(terms);
    epilogue.alpha = &alpha_;
    epilogue.beta = &beta_;
    epilogue.column_scale = optional_vector(VNPU_TYPE_F32, columns, 0.5, 2);
    epilogue.row_scale = optional_vector(VNPU_TYPE_F32, rows, 0.5, 2);
    if (f.chance(2)) {
        epilogue.residual = f.input(a_type, f.broadcastable(out_shape));
        epilogue.residual_zero_point = is_integer ? 1 : 0;
    }
    if (f.chance(2)) {
        epilogue.activation = {VNPU_FN_LEAKY_RELU, 0.25};
    }
    if (!is_float(out_type)) {
        epilogue.out_scale = 1.0f / 32;
        epilogue.out_zero_point = 7;
    }
}

// The values fit BF16, so that no arithmetic rounds them.
Tensor* Product::operand(vnpu_data_type type, const Shape& shape) {
    if (!is_float(type)) {
        return f_.input(type, shape, -128, type == VNPU_TYPE_U8 ? 255 : 127);
    }
    if (a_type == VNPU_TYPE_F32 && b_type == VNPU_TYPE_F32) {
        return f_.input(type, shape);
    }
    return f_.tensor(type, shape,
                     [&](const Shape&) { return static_cast<double>(f_.between(-128, 128)) / 64; });
}

Tensor* Product::make_a(const Shape& shape) {
    return operand(a_type, shape);
}

Tensor* Product::make_b(const Shape& shape) {
    return operand(b_type, shape);
}

const Tensor* Product::optional_vector(vnpu_data_type type, int64_t length, double low,
                                       double high) {
    return f_.chance(3) ? nullptr : f_.input(type, {f_.chance(4) ? 1 : length}, low, high);
}

double Product::finish(double sum, const Shape& index) const {
    const double bias = value_or(epilogue.bias, index, 0);
    const double scale = alpha_ * value_or(epilogue.column_scale, index, 1) *
                         value_or(epilogue.row_scale, row_of(index), 1);
    double value = is_float(a_type) ? sum * scale + bias : (sum + bias) * scale;
    value += beta_ * (value_or(epilogue.residual, index, 0) - epilogue.residual_zero_point);
    if (epilogue.activation.function == VNPU_FN_LEAKY_RELU && value < 0) {
        value *= epilogue.activation.alpha;
    }
    if (epilogue.out_scale == 0) {
        return value;
    }
    const double low = out->type == VNPU_TYPE_I8 ? -128 : 0;
    return std::clamp(value / epilogue.out_scale + epilogue.out_zero_point, low, low + 255);
}

void Product::expect(const std::function<double(const Shape&, double, double)>& sum,
                     int64_t samples) {
    const double tolerance = epilogue.out_scale != 0 ? 0.501 : 1e-4;
    f_.expect(
        out,
        [&](const Shape& index) {
            return finish(sum(index, value_or(a_zero_point, row_of(index), 0),
                              value_or(b_zero_point, index, 0)),
                          index);
        },
        tolerance, samples);
}

}  // namespace vnpu::ops_test
