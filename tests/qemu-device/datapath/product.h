// SPDX-License-Identifier: MIT
// What the cases for MATMUL, CONV and DEPTHWISE share: weights, zero points and the epilogue.
#pragma once

#include "qemu-device/datapath/case.h"

namespace vnpu::datapath::test {

struct ProductShape {
    int64_t batch;
    int64_t rows;  // of the whole output
    int64_t columns;
    int64_t k;
};

enum class ProductKind : uint8_t { matmul, conv, depthwise };

class Product {
public:
    Product(Case& test, const ProductShape& shape, ProductKind kind);

    Tensor left_operand(const Index& extents, Layout layout) const;

    // An element of the left operand as it enters the product.
    Number as_multiplied(Number element) const;

    // `row` holds such elements, with NaN for padding.
    void expect(int64_t batch, int64_t number, int64_t column, const std::vector<Number>& row);

    vnpu_tensor_matrix weights{};
    vnpu_tensor_epilogue epilogue{};
    Tensor out;
    Tensor a_zero_point;
    Tensor b_zero_point;

private:
    void make_weights();
    void make_epilogue();
    Tensor maybe(uint32_t format, const Index& extents, const Generator& values) const;
    Number get_or(const Tensor& tensor, const Index& index, Number absent) const;

    Case& test_;
    ProductShape shape_;
    ProductKind kind_;
    uint32_t format_;  // packed
    uint32_t left_format_ = 0;
    std::vector<double> values_;  // [batch][column][k]
    Tensor bias_;
    Tensor column_scale_;
    Tensor row_scale_;
    Tensor residual_;
};

}  // namespace vnpu::datapath::test
