// SPDX-License-Identifier: MIT
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

extern "C" {
int32_t table[3] = {10, 20, 30};
}

struct Line {
    float slope;
    int32_t intercept;
};

VNPU_KERNEL(scale, float* values, float factor) {
    values[global_index().y * grid_size().x * block_size().x + global_index().x] *= factor;
}

VNPU_KERNEL(evaluate, float* y, Line line, bool negate, const float* x) {
    *y = (line.slope * (x ? *x : 1) + static_cast<float>(line.intercept + table[1])) *
         (negate ? -1.0F : 1.0F);
}

VNPU_KERNEL(hold, const uint32_t* released) {
    while (atomic_load(released) == 0) {
    }
}
