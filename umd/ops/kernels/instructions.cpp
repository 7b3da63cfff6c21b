// SPDX-License-Identifier: MIT
// Kernels that issue the same tensor instructions for every tile.
#include "ops/kernels/tiles.h"

using namespace vnpu::kernel;
using namespace vnpu::ops;

VNPU_KERNEL(copy, const Tiled<vnpu_tensor_copy>& tiled) {
    issue_tiles<VNPU_TENSOR_COPY>(tiled);
}

VNPU_KERNEL(fill, const Tiled<vnpu_tensor_fill>& tiled) {
    issue_tiles<VNPU_TENSOR_FILL>(tiled);
}

VNPU_KERNEL(pack, const Tiled<vnpu_tensor_pack>& tiled) {
    issue_tiles<VNPU_TENSOR_PACK>(tiled);
}

VNPU_KERNEL(matmul, const Tiled<vnpu_tensor_matmul>& tiled) {
    issue_tiles<VNPU_TENSOR_MATMUL>(tiled);
}

VNPU_KERNEL(convolution, const Tiled<vnpu_tensor_conv>& tiled) {
    issue_tiles<VNPU_TENSOR_CONV>(tiled);
}

VNPU_KERNEL(depthwise, const Tiled<vnpu_tensor_conv>& tiled) {
    issue_tiles<VNPU_TENSOR_DEPTHWISE>(tiled);
}

VNPU_KERNEL(pool, const Tiled<vnpu_tensor_pool>& tiled) {
    issue_tiles<VNPU_TENSOR_POOL>(tiled);
}

VNPU_KERNEL(elementwise, const Tiled<vnpu_tensor_elementwise>& tiled) {
    issue_tiles<VNPU_TENSOR_ELEMENTWISE>(tiled);
}

VNPU_KERNEL(rows, const Tiled<vnpu_tensor_row>& tiled) {
    issue_tiles<VNPU_TENSOR_ROW>(tiled);
}

VNPU_KERNEL(value_range, const Tiled<RangeProgram>& tiled) {
    for_each_tile(tiled, [](const RangeProgram& tile) {
        issue<VNPU_TENSOR_ROW>(tile.minimum);
        issue<VNPU_TENSOR_ROW>(tile.maximum);
    });
}

VNPU_KERNEL(rope, const Tiled<RopeProgram>& tiled) {
    for_each_tile(tiled, [](const RopeProgram& tile) {
        for (const vnpu_tensor_elementwise& step : tile.steps) {
            issue<VNPU_TENSOR_ELEMENTWISE>(step);
        }
    });
}
