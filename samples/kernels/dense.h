// SPDX-License-Identifier: MIT
#pragma once

#include <stdint.h>

// Each block of `dense` computes a tile of this many rows and columns.
inline constexpr uint32_t tile_size = 256;
