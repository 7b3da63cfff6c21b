// SPDX-License-Identifier: MIT
// Index arithmetic that shape rules, evaluation on the CPU and lowering share.
#pragma once

#include <optional>

#include "graph/ir/shape_rules.h"

namespace vnpu::graph {

// Each function takes the operands of its operation, with those marked "*" known.

struct SliceGeometry {
    Dims shape, starts, steps;
};
SliceGeometry slice_geometry(const Operands& operands);

struct PadGeometry {
    Dims shape, before;
};
PadGeometry pad_geometry(const Operands& operands);

struct ResizeGeometry {
    Dims shape;
    std::array<double, VNPU_MAX_RANK> scales{}, region_start{}, region_end{};
};
ResizeGeometry resize_geometry(const Attributes& attributes, const Operands& operands);

struct WindowGeometry {
    Dims extents;  // of the output's spatial axes
    vnpu_window window{};
};
WindowGeometry window_geometry(const Window& window, const Dims& image, const Dims& taps,
                               bool transposed);

struct View {
    Dims strides;
    int64_t offset = 0;  // in elements
};

// Where a view operation finds its elements in a first operand with these strides. Empty if the
// operand must be made dense first.
std::optional<View> view_geometry(Op op, const Attributes& attributes, const Operands& operands,
                                  const Dims& strides, const Dims& result_shape);

Dims broadcast_strides(const Dims& shape, const Dims& strides, int64_t rank);

}  // namespace vnpu::graph
