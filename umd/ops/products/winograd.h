// SPDX-License-Identifier: MIT
// 3 x 3 convolutions by Winograd's method, which takes 2.25 times fewer products.
//
// Patches are 2 x 2. Those of 4 x 4 take fewer products still, but there the pixels outside an
// output's window enter its sum and must cancel, which in floating point they do not.
#pragma once

#include "ops/products/epilogue.h"
#include "ops/products/filter.h"

namespace vnpu::ops {

// The work of the output transform grows with the image's width.
inline constexpr int64_t max_winograd_width = 1024;

bool suits_winograd(const PackedFilter& filter);

int64_t winograd_filter_size(const PackedFilter& filter);

// `weights` is [out_channels, 3, 3, in_channels].
void pack_winograd_filter(Plan& plan, const PackedFilter& filter, uint64_t address,
                          const View& weights);

// `out` and the residual are matrices of pixels.
void convolve_winograd(Plan& plan, const Convolution& conv, const View& out,
                       const Epilogue& epilogue);

}  // namespace vnpu::ops
