// SPDX-License-Identifier: MIT
// Bounds the elements of small constants. Moving a factor past a sum is safe only if no product
// then overflows, for an infinity that meets a zero or its opposite makes a NaN.
#pragma once

#include "graph/ir/graph.h"

namespace vnpu::graph {

// The elements of a stored value, unless it is too large to be worth reading at load time.
std::shared_ptr<const Literal> inspect(const Value& value);

// No element is NaN or larger in magnitude than this. Infinite if that cannot be shown.
double magnitude_bound(const Value* value);

// Whether a product's sums of bytes fit in 32 bits, whatever the bytes and zero points are.
bool byte_sums_fit(const Node& product, const Dims& weights);

}  // namespace vnpu::graph
