// SPDX-License-Identifier: MIT
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

VNPU_KERNEL(scale_rows, float* scaled, int64_t* largest, const float* x, uint32_t rows,
            uint32_t columns, float factor) {
    const TileView in(x, rows, columns);
    apply<VNPU_FN_AFFINE>(TileView(scaled, rows, columns), factor, 0, in);
    apply_to_rows<VNPU_ROW_ARGMAX>(TileView(largest, rows, 1), in);
}
