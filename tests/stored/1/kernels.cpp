// SPDX-License-Identifier: MIT
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

VNPU_SPECIALIZATION_CONSTANT(uint32_t, factor, 3);
VNPU_CONSTANT float addend = 0;

// One block of four threads: out = factor * a * a + addend, for 2 x 2 matrices.
VNPU_KERNEL(square, float* out, const float* a, uint32_t* count) {
    VNPU_SHARED float product[4];
    const uint32_t i = thread_index().x;
    if (i == 0) {
        matmul(TileView(product, 2, 2), TileView(a, 2, 2), TileView(a, 2, 2));
    }
    barrier();
    out[i] = static_cast<float>(factor) * product[i] + addend;
    atomic_add(count, block_size().x + push_constants<uint32_t>());
}

VNPU_KERNEL(speak, int32_t number, double real) {
    printf("%s %d %.2f\n", "stored", number, real);
    VNPU_ASSERT(number > 0);
}
