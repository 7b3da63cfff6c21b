// SPDX-License-Identifier: MIT
// Plain products, for operators that are composed from them.
#pragma once

#include "ops/call/plan.h"

namespace vnpu::ops {

// The views are matrices of floats, and k is at most max_product_depth.
void multiply_matrices(Plan& plan, const View& out, const View& a, const View& b);

}  // namespace vnpu::ops
