// SPDX-License-Identifier: MIT
// Adds broadcasting and strides to the public arithmetic on shapes.
#pragma once

#include <utility>

#include <vnpu/graph/shapes.hpp>
#include <vnpu/ops/data_type.hpp>

namespace vnpu::graph {

using namespace shapes;
using shapes::describe;

using DataType = vnpu_data_type;

Dims broadcast(const Dims& a, const Dims& b);

// For distinct axes, which may count from the end. Bit i of the result stands for axis i.
uint32_t axis_mask(std::span<const int64_t> axes, int64_t rank);
// The same axes, counted from the start.
Dims normalize_axes(Dims axes, int64_t rank);

// `order` lists the axes from outermost to innermost in memory.
Dims dense_strides(const Dims& shape, const Dims& order);
Dims dense_strides(const Dims& shape);
Dims broadcast_strides(const Dims& shape, const Dims& strides, int64_t rank);

// Where the element at row-major `index` of `shape` lies, with these strides.
int64_t locate(int64_t index, const Dims& shape, const Dims& strides);

}  // namespace vnpu::graph
