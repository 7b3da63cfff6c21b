// SPDX-License-Identifier: MIT
// Functions along the last axis, for rows of any length.
#pragma once

#include "ops/call/plan.h"

namespace vnpu::ops {

struct RowFunction {
    uint32_t code;       // vnpu_row_function
    uint32_t flags = 0;  // VNPU_ROW_*
    float alpha = 0;
};

// `out` has the shape of `in`, with a last extent of 1.
void reduce_rows(Plan& plan, const RowFunction& function, const View& out, const View& in);

// Scans, softmax and normalisation. All views have one shape.
void transform_rows(Plan& plan, const RowFunction& function, const View& out, const View& in,
                    const View& scale = {}, const View& bias = {});

// out = in * scale + bias, either of which may be absent.
void scale_and_shift(Plan& plan, const View& out, const View& in, const View& scale,
                     const View& bias);

}  // namespace vnpu::ops
