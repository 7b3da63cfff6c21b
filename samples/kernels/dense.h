// SPDX-License-Identifier: MIT
#pragma once

#include <stdint.h>

// Each block of `dense` computes one tile. A tall one reuses the weights that it has packed.
inline constexpr uint32_t tile_rows = 512;
inline constexpr uint32_t tile_columns = 128;
