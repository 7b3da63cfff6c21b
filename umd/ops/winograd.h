// SPDX-License-Identifier: MIT
// 3 x 3 convolutions by Winograd's method, which takes 2.25 or 4 times fewer products.
#pragma once

#include "ops/epilogue.h"
#include "ops/filter.h"

namespace vnpu::ops {

// The work of the output transform grows with the image's width.
inline constexpr int64_t max_winograd_width = 1024;

// The side of a patch of output pixels, or 0 if the direct method suits this filter better.
uint8_t choose_winograd_patch(const PackedFilter& filter);

int64_t winograd_filter_size(const PackedFilter& filter);

// `weights` is [out_channels, 3, 3, in_channels].
void pack_winograd_filter(Plan& plan, const PackedFilter& filter, uint64_t address,
                          const View& weights);

// `out` and the residual are matrices of pixels.
void convolve_winograd(Plan& plan, const Convolution& conv, const View& out,
                       const Epilogue& epilogue);

}  // namespace vnpu::ops
