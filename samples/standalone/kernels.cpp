// SPDX-License-Identifier: MIT
#include <vnpu/kernel/kernel.h>

VNPU_KERNEL(scale, float* values, float factor) {
    values[vnpu::kernel::global_index().x] *= factor;
}
