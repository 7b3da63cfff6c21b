// SPDX-License-Identifier: MIT
// The ONNX operators. Each has one function that expresses it in the IR, for every opset.
#pragma once

#include "call.h"

namespace vnpu::onnx {

constexpr int64_t max_opset = 29;

struct Operator {
    const char* name;
    Values (*import)(Call&);
    const char* remark = "";  // its limits, for the manual
    const char* domain = "";
};

using Operators = std::span<const Operator>;

Operators attention_operators();
Operators control_operators();
Operators convolution_operators();
Operators elementwise_operators();
Operators indexing_operators();
Operators matrix_operators();
Operators normalization_operators();
Operators quantization_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators shape_operators();

// Sorted by domain and name.
const std::vector<Operator>& all_operators();
const Operator* find_operator(std::string_view domain, std::string_view name);

// Shared by more than one family.
Value* import_convolution(Call& call, Values operands, DataType type, bool transposed = false);
Value* import_matmul(Call& call, Values operands, DataType type);

// Runs `step` on each slice of `sequences` along axis 0. It takes the state and then the slices,
// and returns the next state and then what is to be stacked. The state keeps its shape.
Values build_scan(Call& call, const Values& state, const Values& sequences,
                  const std::function<Values(const Values&)>& step);

}  // namespace vnpu::onnx
