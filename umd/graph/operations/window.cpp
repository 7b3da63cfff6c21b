// SPDX-License-Identifier: MIT
#include "graph/operations/window.h"

#include "graph/operations/checks.h"

namespace vnpu::graph {
namespace {

using op::AutoPad;

int64_t ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

// Splits `total` as auto_pad says.
std::pair<int64_t, int64_t> split_padding(int64_t total, bool smaller_first) {
    const int64_t half = total >> 1;
    return smaller_first ? std::pair(half, total - half) : std::pair(total - half, half);
}

}  // namespace

void check_image(const Facts& image) {
    if (image.rank() > 2 + VNPU_MAX_SPATIAL_AXES) {
        unsupported("{} has more than {} spatial axes", describe(image), VNPU_MAX_SPATIAL_AXES);
    }
    check_rank(image, 3, 2 + VNPU_MAX_SPATIAL_AXES, "image");
}

WindowGeometry window_geometry(const op::Window& window, const Dims& image, const Dims& taps,
                               const op::Convolution* transposed) {
    check_choice("automatic padding", window.auto_pad, AutoPad::none, AutoPad::same_lower);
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
            const int64_t full = (extent - 1) * step + span + transposed->output_padding[axis];
            count = full - pads.first - pads.second;
            if (transposed->output_shape[axis] != 0 || window.auto_pad != AutoPad::none) {
                count = transposed->output_shape[axis] != 0 ? transposed->output_shape[axis]
                                                            : extent * step;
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

}  // namespace vnpu::graph
