// SPDX-License-Identifier: MIT
// Copies and elementwise functions, from which other operators are composed. Inputs broadcast.
#pragma once

#include "ops/call/plan.h"

namespace vnpu::ops {

void copy(Plan& plan, View out, View in);
void fill(Plan& plan, View out, uint64_t bits);

// A dense temporary copy, in `format` if that is given.
View stage(Plan& plan, const View& view, uint32_t format = VNPU_FORMAT_NONE);

// Axes [first, last) of an input as one, through a temporary if its strides do not allow that.
View merge_or_stage(Plan& plan, const View& view, int first, int last);

// A temporary of rank 0.
View constant(Plan& plan, float value);
View constant(Plan& plan, int64_t value);

struct Function {
    uint32_t code;
    float alpha = 0;
    float beta = 0;
    vnpu_tensor_activation activation{};
};

void apply(Plan& plan, const Function& function, View out, View a, View b = {}, View c = {});

// out = the sum of a * b over their first axis, in order. They have one more axis than `out`.
void sum_products(Plan& plan, const View& out, View a, View b);

}  // namespace vnpu::ops
