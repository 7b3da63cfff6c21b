// SPDX-License-Identifier: MIT
// Random operand types and epilogues, for matmul and convolution.
#pragma once

#include "ops/fixture.h"

namespace vnpu::ops_test {

enum class Arithmetic : uint8_t { f32, any_float, integer };

class Product {
public:
    // `rows` is the length of the vectors by row, and `depth` that of each sum.
    Product(Fixture& f, Arithmetic arithmetic, const Shape& out_shape, int64_t rows, int64_t depth);

    Tensor* make_a(const Shape& shape);
    Tensor* make_b(const Shape& shape);

    // `sum` is given the output's index, and the zero points that go with it.
    void expect(const std::function<double(const Shape&, double a_zero, double b_zero)>& sum,
                int64_t samples);

    vnpu_data_type a_type = VNPU_TYPE_F32;
    vnpu_data_type b_type = VNPU_TYPE_F32;
    const Tensor* out = nullptr;
    const Tensor* a_zero_point = nullptr;
    const Tensor* b_zero_point = nullptr;
    vnpu_epilogue epilogue{.struct_size = sizeof(epilogue)};

private:
    Tensor* operand(vnpu_data_type type, const Shape& shape);
    const Tensor* optional_vector(vnpu_data_type type, int64_t length, double low, double high);
    double finish(double sum, const Shape& index) const;

    Fixture& f_;
    float alpha_ = 1;
    float beta_ = 0.5;
};

}  // namespace vnpu::ops_test
