// SPDX-License-Identifier: MIT
// The geometry of windows that slide over an image.
#pragma once

#include "graph/ir/operation.h"

namespace vnpu::graph {

void check_image(const Facts& image);

// The memory order in which the operator library wants an image or a filter.
inline Dims channels_last(int64_t rank) {
    return Dims{0}.append(Dims::range(2, rank)).append(Dims{1});
}

struct WindowGeometry {
    Dims extents;  // of the output's spatial axes
    vnpu_window window{};
};

// `transposed` is the convolution, if it is a transposed one.
WindowGeometry window_geometry(const op::Window& window, const Dims& image, const Dims& taps,
                               const op::Convolution* transposed = nullptr);

}  // namespace vnpu::graph
