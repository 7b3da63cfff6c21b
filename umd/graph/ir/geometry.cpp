// SPDX-License-Identifier: MIT
#include "graph/ir/geometry.h"

#include <cmath>

#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

int64_t ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

// The axes that an optional operand names, or else the first `count`.
Dims chosen_axes(const Operands& operands, size_t index, int64_t count) {
    Dims axes = operands.has(index) ? Dims(operands.integers(index)) : Dims::range(0, count);
    axis_mask(axes, operands[0].rank());
    for (int64_t& axis : axes) {
        axis = normalize_axis(axis, operands[0].rank());
    }
    return axes;
}

void check_length(const Operands& operands, size_t index, int64_t length, const char* what) {
    if (operands[index].literal->size() != length) {
        invalid("{} {} are needed, not {}", length, what, operands[index].literal->size());
    }
}

bool is_given(const Operands& operands, size_t index) {
    return operands.has(index) && operands[index].literal->size() > 0;
}

int64_t scaled_extent(double extent) {
    if (!(extent >= 0 && extent <= static_cast<double>(max_elements))) {
        invalid("the resized extent {} is out of range", extent);
    }
    return static_cast<int64_t>(extent);
}

void resize_to_sizes(const Attributes& attributes, const Dims& axes, std::span<const int64_t> sizes,
                     ResizeGeometry& result) {
    const Dims input = result.shape;
    const bool not_larger = attributes.flags & resize_not_larger;
    double common = not_larger ? INFINITY : 0;
    bool is_static = true;
    for (int64_t i = 0; i < axes.size(); ++i) {
        if (sizes[i] < 0 || (sizes[i] > 0 && input[axes[i]] == 0)) {
            invalid("an extent of {} cannot be resized to {}", input[axes[i]], sizes[i]);
        }
        result.shape[axes[i]] = sizes[i];
        const double ratio = static_cast<double>(sizes[i]) / static_cast<double>(input[axes[i]]);
        common = not_larger ? std::min(common, ratio) : std::max(common, ratio);
        is_static &= input[axes[i]] != dynamic;
    }
    if (!(attributes.flags & (resize_not_larger | resize_not_smaller))) {
        return;
    }
    for (const int64_t axis : axes) {
        result.scales[axis] = common;
        result.shape[axis] =
            is_static ? scaled_extent(std::round(common * static_cast<double>(input[axis])))
                      : dynamic;
    }
}

// Splits `total` as auto_pad says.
std::pair<int64_t, int64_t> split_padding(int64_t total, bool smaller_first) {
    const int64_t half = total >> 1;
    return smaller_first ? std::pair(half, total - half) : std::pair(total - half, half);
}

// NumPy's test for whether a reshape can keep its memory: each run of old axes that is merged or
// split must be contiguous.
std::optional<View> reshaped(const Dims& shape, const Dims& strides, const Dims& target) {
    View view{dense_strides(target)};
    if (target.contains(0)) {
        return view;
    }
    int64_t old_axis = shape.size() - 1;
    int64_t remaining = 1;  // of the current run
    int64_t stride = 1;
    for (int64_t axis = target.size() - 1; axis >= 0; --axis) {
        while (remaining % target[axis] != 0) {
            if (remaining == 1) {
                stride = strides[old_axis];
            } else if (shape[old_axis] != 1 && strides[old_axis] != stride * remaining) {
                return std::nullopt;
            }
            remaining *= shape[old_axis--];
        }
        view.strides[axis] = stride;
        stride *= target[axis];
        remaining /= target[axis];
    }
    return view;
}

}  // namespace

SliceGeometry slice_geometry(const Operands& operands) {
    const int64_t rank = operands[0].rank();
    SliceGeometry result{operands[0].shape, Dims::filled(rank, 0), Dims::filled(rank, 1)};
    const Dims axes = chosen_axes(operands, 3, operands[1].literal->size());
    check_length(operands, 1, axes.size(), "starts");
    check_length(operands, 2, axes.size(), "ends");
    if (operands.has(4)) {
        check_length(operands, 4, axes.size(), "steps");
    }
    for (int64_t i = 0; i < axes.size(); ++i) {
        const int64_t extent = result.shape[axes[i]];
        const int64_t step =
            operands.has(4) ? std::clamp(operands.integers(4)[i], -max_elements, max_elements) : 1;
        if (step == 0) {
            invalid("a slice's step is 0");
        }
        if (extent == dynamic || extent == 0) {
            continue;
        }
        const auto position = [&](size_t operand, int64_t low, int64_t high) {
            const int64_t index = operands.integers(operand)[i];
            return std::clamp(index < 0 ? index + extent : index, low, high);
        };
        const int64_t start = position(1, 0, step > 0 ? extent : extent - 1);
        const int64_t length =
            step > 0 ? position(2, 0, extent) - start : start - position(2, -1, extent - 1);
        const int64_t count = length > 0 ? ceil_div(length, std::abs(step)) : 0;
        result.shape[axes[i]] = count;
        result.starts[axes[i]] = count > 0 ? start : 0;
        result.steps[axes[i]] = count > 1 ? step : 1;
    }
    return result;
}

PadGeometry pad_geometry(const Operands& operands) {
    PadGeometry result{operands[0].shape, Dims::filled(operands[0].rank(), 0)};
    const Dims axes = chosen_axes(operands, 3, operands[0].rank());
    check_length(operands, 1, 2 * axes.size(), "pads");
    const std::span<const int64_t> pads = operands.integers(1);
    for (const int64_t pad : pads) {
        if (pad < -max_elements || pad > max_elements) {
            invalid("the pad {} is out of range", pad);
        }
    }
    for (int64_t i = 0; i < axes.size(); ++i) {
        int64_t& extent = result.shape[axes[i]];
        result.before[axes[i]] = pads[i];
        if (extent == dynamic) {
            continue;
        }
        extent += pads[i] + pads[i + axes.size()];
        if (extent < 0) {
            invalid("the pads remove more than all of axis {}", axes[i]);
        }
    }
    return result;
}

ResizeGeometry resize_geometry(const Attributes& attributes, const Operands& operands) {
    ResizeGeometry result{operands[0].shape};
    result.region_end.fill(1);
    Dims axes = attributes.axes;
    axis_mask(axes, operands[0].rank());
    for (int64_t& axis : axes) {
        axis = normalize_axis(axis, operands[0].rank());
    }

    if (is_given(operands, 1)) {
        check_length(operands, 1, 2 * axes.size(), "bounds of the region");
        for (int64_t i = 0; i < axes.size(); ++i) {
            result.region_start[axes[i]] = operands[1].literal->real(i);
            result.region_end[axes[i]] = operands[1].literal->real(i + axes.size());
        }
    }
    if (is_given(operands, 2) == is_given(operands, 3)) {
        invalid("either scales or sizes must be given");
    }
    if (is_given(operands, 3)) {
        check_length(operands, 3, axes.size(), "sizes");
        resize_to_sizes(attributes, axes, operands.integers(3), result);
        return result;
    }
    check_length(operands, 2, axes.size(), "scales");
    for (int64_t i = 0; i < axes.size(); ++i) {
        const double scale = result.scales[axes[i]] = operands[2].literal->real(i);
        if (!(scale > 0)) {
            invalid("the scale {} is not positive", scale);
        }
        // In F32, as exporters and ONNX Runtime do: 0.7F * 10 is 7 there, but 6.99... in F64.
        if (int64_t& extent = result.shape[axes[i]]; extent != dynamic && scale != 1) {
            extent = scaled_extent(static_cast<float>(scale) * static_cast<float>(extent));
        }
    }
    return result;
}

WindowGeometry window_geometry(const Window& window, const Dims& image, const Dims& taps,
                               bool transposed) {
    WindowGeometry result;
    for (int64_t axis = 0; axis < taps.size(); ++axis) {
        const int64_t extent = image[axis + 2];
        const int64_t step = result.window.steps[axis] = window.steps[axis];
        const int64_t dilation = result.window.dilations[axis] = window.dilations[axis];
        std::pair<int64_t, int64_t> pads{window.pads_before[axis], window.pads_after[axis]};
        if (step < 1 || dilation < 1 || taps[axis] == 0 || pads.first < 0 || pads.second < 0) {
            invalid("strides, dilations and the kernel must be positive, and pads not negative");
        }
        if (extent == dynamic || taps[axis] == dynamic) {
            result.extents.push_back(dynamic);
            continue;
        }
        if (extent > INT32_MAX || taps[axis] > INT32_MAX / dilation) {
            unsupported("an image or a kernel is wider than 2^31");
        }

        const int64_t span = (taps[axis] - 1) * dilation + 1;
        const bool upper = window.auto_pad == AutoPad::same_upper;
        int64_t count = 0;
        if (transposed) {
            const int64_t full = (extent - 1) * step + span + window.output_padding[axis];
            count = full - pads.first - pads.second;
            if (window.output_shape[axis] != 0 || window.auto_pad != AutoPad::none) {
                count = window.output_shape[axis] != 0 ? window.output_shape[axis] : extent * step;
                pads = split_padding(std::max<int64_t>(full - count, 0), upper);
            }
        } else if (window.auto_pad != AutoPad::none) {
            count = ceil_div(extent, step);
            pads = split_padding(std::max<int64_t>((count - 1) * step + span - extent, 0), upper);
        } else {
            const int64_t room = extent + pads.first + pads.second - span;
            const int64_t rounded = window.ceil_mode ? room + step - 1 : room;
            count = rounded < 0 ? -1 : rounded / step + 1;
            // A window that would start in the padding after the image is dropped.
            if (window.ceil_mode && (count - 1) * step >= extent + pads.first) {
                --count;
            }
        }
        if (count < 0 || pads.first > INT32_MAX || pads.second > INT32_MAX) {
            invalid("a kernel of {} does not fit the image {}", describe(taps), describe(image));
        }
        result.extents.push_back(count);
        result.window.pads_before[axis] = static_cast<int32_t>(pads.first);
        result.window.pads_after[axis] = static_cast<int32_t>(pads.second);
    }
    return result;
}

std::optional<View> view_geometry(Op op, const Attributes& attributes, const Operands& operands,
                                  const Dims& strides, const Dims& result_shape) {
    if (op == Op::transpose) {
        return View{strides.permuted(attributes.axes)};
    }
    if (op == Op::expand) {
        return View{broadcast_strides(operands[0].shape, strides, result_shape.size())};
    }
    if (op != Op::slice) {
        return reshaped(operands[0].shape, strides, result_shape);
    }
    const SliceGeometry slice = slice_geometry(operands);
    View view{strides};
    for (int64_t axis = 0; axis < strides.size(); ++axis) {
        view.offset += slice.starts[axis] * strides[axis];
        view.strides[axis] *= slice.steps[axis];
    }
    return view;
}

Dims broadcast_strides(const Dims& shape, const Dims& strides, int64_t rank) {
    Dims result = Dims::filled(rank - shape.size(), 0);
    for (int64_t axis = 0; axis < shape.size(); ++axis) {
        result.push_back(shape[axis] == 1 ? 0 : strides[axis]);
    }
    return result;
}

}  // namespace vnpu::graph
