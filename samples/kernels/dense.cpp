// SPDX-License-Identifier: MIT
#include "dense.h"

#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

// y[m, n] = relu(x[m, k] * w[k, n] + bias[n])
VNPU_KERNEL(dense, float* y, const float* x, const float* w, const float* bias, uint32_t m,
            uint32_t n, uint32_t k) {
    const uint32_t row = block_index().y * tile_rows;
    const uint32_t column = block_index().x * tile_columns;

    const TileView out = TileView(y, m, n).tile(row, column, tile_rows, tile_columns);
    const TileView left = TileView(x, m, k).row_range(row, tile_rows);
    const TileView right = TileView(w, k, n).column_range(column, tile_columns);
    const TileView offsets = TileView(bias, 1, n).column_range(column, tile_columns);

    matmul(out, left, right, {.bias = offsets, .activation = {VNPU_FN_RELU}});
}
