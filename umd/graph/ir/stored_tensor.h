// SPDX-License-Identifier: MIT
#pragma once

#include "graph/ir/shape.h"
#include "graph/support/blob.h"

namespace vnpu::graph {

// Dense, row-major and little-endian.
struct StoredTensor {
    DataType type;
    Dims shape;
    Blob data;
};

}  // namespace vnpu::graph
