// SPDX-License-Identifier: MIT
// What matmul and convolution do with their sums.
#pragma once

#include <functional>

#include <vnpu/ops/matmul.h>

#include "ops/call/plan.h"

namespace vnpu::ops {

struct Epilogue {
    float alpha = 1;
    float beta = 1;
    float out_scale = 1;
    int32_t out_zero_point = 0;
    int32_t residual_zero_point = 0;
    vnpu_tensor_activation activation{};
    View bias;  // these three are vectors
    View column_scale;
    View row_scale;
    View residual;  // in the shape of the output

    // Leaves out the residual, whose axes only the operator knows.
    vnpu_tensor_epilogue descriptor() const;
};

// The operands of a product that decide its arithmetic.
struct Factors {
    const View& a;
    uint32_t b_format;  // plain, with F32 for 4-bit weights
    const View& a_zero_point;
    const View& b_zero_point;
};

// Checks that the types go together too. `rows` is the length of row_scale.
Epilogue read_epilogue(const Plan& plan, const vnpu_epilogue* epilogue, const Factors& factors,
                       const View& out, int64_t rows);

// Computes `out` from a sum that was cut into pieces: calls `multiply` for each piece, with where
// to put its result and the epilogue to use.
void sum_pieces(Plan& plan, const View& out, const Epilogue& epilogue, int64_t pieces,
                const std::function<void(int64_t, const View&, const Epilogue&)>& multiply);

}  // namespace vnpu::ops
