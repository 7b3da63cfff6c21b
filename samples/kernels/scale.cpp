// SPDX-License-Identifier: MIT
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

// Wrong on purpose: it counts from 1, so its last result falls outside `y`.
VNPU_KERNEL(scale, float* y, const float* x, float factor, uint32_t count) {
    const uint32_t i = global_index().x;
    if (i < count) {
        y[i + 1] = x[i] * factor;
    }
}
