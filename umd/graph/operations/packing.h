// SPDX-License-Identifier: MIT
#pragma once

#include "graph/plan/lowering.h"

namespace vnpu::graph {

// Whether weights with this largest magnitude can take a type of 16 bits, and leave the smaller
// ones some room.
inline bool fits_precision(DataType type, double largest) {
    const double limit = type == VNPU_TYPE_F16 ? 0x1p14 : 0x1p124;
    return largest <= limit && largest >= 1 / limit;
}

inline op::PackFilter packing_for(const op::Convolution& convolution, DataType type) {
    return {type, convolution.groups, convolution.window.steps, convolution.window.dilations,
            convolution.transposed};
}

// Packs a filter that is not constant, into temporary memory.
Tensor pack_now(Lowering& to, const op::Convolution& convolution, const Tensor& filter);

}  // namespace vnpu::graph
