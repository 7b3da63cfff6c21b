// SPDX-License-Identifier: MIT
#include <stdint.h>

uint32_t cube(uint32_t value) {
    return value * value * value;
}
