// SPDX-License-Identifier: MIT
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

// y = x + sin(alpha * x)^2 / alpha. Each block takes as many elements as its shared memory holds.
VNPU_KERNEL(snake, float* y, const float* x, uint32_t count, float alpha) {
    const uint32_t size = dynamic_shared_size() / sizeof(float), first = block_index().x * size;
    const TileView in = TileView(x, 1, count).column_range(first, size);
    const TileView out = TileView(y, 1, count).column_range(first, size);
    const TileView wave(dynamic_shared<float>(), 1, in.columns);
    const float inverse = 1 / alpha;

    apply<VNPU_FN_AFFINE>(wave, alpha, 0, in);
    apply<VNPU_FN_SIN>(wave, wave);
    apply<VNPU_FN_MUL>(wave, wave, wave);
    apply<VNPU_FN_MUL_ADD>(out, wave, TileView(&inverse, 1, 1), in);
}
