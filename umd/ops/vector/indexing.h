// SPDX-License-Identifier: MIT
// Reading elements by index, for operators that are composed from it.
#pragma once

#include "ops/call/plan.h"

namespace vnpu::ops {

// Position p stands for the element index[p] * index_stride past table[p]. The views have one
// shape.
struct Selection {
    View table;
    View index;
    int64_t index_stride;
    int64_t index_limit;
};

Selection select_slices(const View& table, const View& indices, int axis);
Selection select_elements(const View& table, const View& indices, int axis);

void gather(Plan& plan, const View& out, const Selection& selection);

}  // namespace vnpu::ops
