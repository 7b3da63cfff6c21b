// SPDX-License-Identifier: MIT
#pragma once

#include "graph/ir/operation.h"

namespace vnpu::graph {

struct SliceGeometry {
    Dims shape, starts, steps;
};

// Takes the operands of a slice, with its bounds known.
SliceGeometry slice_geometry(const Operands& in);

}  // namespace vnpu::graph
