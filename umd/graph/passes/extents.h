// SPDX-License-Identifier: MIT
// Proves that two dynamic extents are equal, by following each to where it comes from. The names
// that a model gives its dimensions prove nothing: exporters reuse them freely.
#pragma once

#include "graph/ir/graph.h"

namespace vnpu::graph {

bool same_extent(const Value* a, int64_t a_axis, const Value* b, int64_t b_axis);

// For values with equally many elements: whether axis i of `a` is as long as axis order[i] of `b`,
// for every i. One axis needs no proof if the others have it.
bool same_extents(const Value* a, const Value* b, const Dims& order);

}  // namespace vnpu::graph
