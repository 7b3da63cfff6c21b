// SPDX-License-Identifier: MIT
#include <vnpu/kernel/kernel.h>

VNPU_SPECIALIZATION_CONSTANT(uint32_t, factor, 3);
VNPU_SPECIALIZATION_CONSTANT(double, bias, 0.0);

// No kernel writes it, so an optimiser that saw the whole program would take it for a constant.
uint32_t set_by_host = 0;

uint32_t cube(uint32_t value);

VNPU_KERNEL(compute, uint32_t* out, uint32_t x) {
    out[0] = cube(x) * factor + static_cast<uint32_t>(bias) + set_by_host;
    out[1] = vnpu::kernel::generation();
}
