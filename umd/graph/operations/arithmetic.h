// SPDX-License-Identifier: MIT
// The arithmetic that the CPU does, on values of a few elements, as the device would.
#pragma once

#include "graph/ir/operation.h"

namespace vnpu::graph {

// These return false if the function or a type is left to the device.
bool evaluate_function(uint32_t function, const Operands& in, Literal& out);
bool evaluate_reduction(uint32_t row_function, const Literal& in, Literal& out);

}  // namespace vnpu::graph
