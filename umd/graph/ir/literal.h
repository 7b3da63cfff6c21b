// SPDX-License-Identifier: MIT
// Small tensors that the CPU knows: shapes, axes, scales and scalar constants.
#pragma once

#include <vector>

#include "graph/ir/shape.h"

namespace vnpu::graph {

// The CPU computes no tensor with more elements than this.
constexpr int64_t max_literal_elements = 64;

// In an I64 literal made at load time, stands for an extent that is still dynamic.
constexpr int64_t unknown_element = INT64_MIN + 0x4e50;

struct Literal {
    Literal(DataType element_type, const Dims& extents);

    static Literal from_bytes(DataType type, const Dims& shape, const void* bytes);
    static Literal from_integers(std::vector<int64_t> values);
    std::string bytes() const;

    int64_t size() const { return static_cast<int64_t>(cells.size()); }
    bool is_partial() const;

    // These convert as ONNX's Cast does.
    int64_t integer(int64_t index) const;
    double real(int64_t index) const;
    void set_integer(int64_t index, int64_t value);
    void set_real(int64_t index, double value);

    DataType type;
    Dims shape;
    // One an element: an integer's value, or the bits of a floating-point number.
    std::vector<int64_t> cells;
};

}  // namespace vnpu::graph
