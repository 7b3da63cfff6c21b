// SPDX-License-Identifier: MIT
#include "ops/spatial/window.h"

#include <algorithm>

#include "ops/call/errors.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

uint32_t window_value(const char* what, int64_t value) {
    check_limit(what, value, VNPU_WINDOW_MAX_VALUE);
    return static_cast<uint32_t>(value);
}

}  // namespace

int64_t tap_count(const Window& window) {
    return window[0].taps * window[1].taps * window[2].taps;
}

View to_image(View view) {
    while (view && view.rank() <= channel_axis) {
        view = view.repeat(1);
    }
    return view;
}

int read_spatial_rank(const View& view, const char* name) {
    if (view.rank() < 3 || view.rank() > channel_axis + 1) {
        invalid("{} is {}, but must have 1 to {} spatial axes between two others", name,
                view.text(), VNPU_MAX_SPATIAL_AXES);
    }
    return view.rank() - 2;
}

Window read_window(const vnpu_window& window, int spatial_rank) {
    Window result;
    for (int axis = 0; axis < spatial_rank; ++axis) {
        if (window.steps[axis] < 0 || window.dilations[axis] < 0) {
            invalid("spatial axis {} has a negative step or dilation", axis);
        }
        result[VNPU_WINDOW_AXES - spatial_rank + axis] = {
            .step = window_value("a step", std::max(window.steps[axis], 1)),
            .dilation = window_value("a dilation", std::max(window.dilations[axis], 1)),
            .pad_before = window.pads_before[axis],
            .pad_after = window.pads_after[axis]};
    }
    return result;
}

View with_adjacent_channels(Plan& plan, const View& image) {
    const bool is_adjacent = image.strides[channel_axis] == 1 || image.shape[channel_axis] == 1;
    return is_adjacent ? image : stage(plan, image);
}

void write_pixels(Plan& plan, const View& image, const std::function<void(const View&)>& compute) {
    check_limit("the number of output pixels", image.shape.range(0, channel_axis).product(),
                UINT32_MAX);
    if (const std::optional<View> pixels = image.merge(0, channel_axis)) {
        compute(*pixels);
        return;
    }
    const View staged = plan.temporary(image.format, image.shape);
    compute(*staged.merge(0, channel_axis));
    copy(plan, image, staged);
}

vnpu_tensor_window to_descriptor(const View& in, const Dims& out_shape, const Window& window) {
    vnpu_tensor_window result{
        .address = in.address, .format = in.format, .image_stride = in.strides[0]};
    for (int i = 0; i < VNPU_WINDOW_AXES; ++i) {
        const WindowAxis& axis = window[i];
        // The device has no negative padding: the image starts later instead.
        const int64_t cropped = std::clamp<int64_t>(-axis.pad_before, 0, in.shape[1 + i]);
        result.address += cropped * in.byte_stride(1 + i);
        result.axis[i] = {
            .input = window_value("an input's spatial extent", in.shape[1 + i] - cropped),
            .output = window_value("an output's spatial extent", out_shape[1 + i]),
            .taps = static_cast<uint32_t>(axis.taps),
            .step = static_cast<uint32_t>(axis.step),
            .dilation = static_cast<uint32_t>(axis.dilation),
            .pad_before = window_value("a pad", std::max<int64_t>(axis.pad_before, 0)),
            .pad_after = window_value("a pad", std::max<int64_t>(axis.pad_after, 0)),
            .stride = in.strides[1 + i]};
    }
    return result;
}

WindowPieces::WindowPieces(const Window& window, int64_t max_taps) : window_(window) {
    for (int i = VNPU_WINDOW_AXES - 1; i >= 0; --i) {
        steps_[i] = std::min(window[i].taps, max_taps);
        max_taps /= steps_[i];
        count_ *= ceil_div(window[i].taps, steps_[i]);
    }
}

WindowPieces::Piece WindowPieces::operator[](int64_t index) const {
    Piece piece{window_, {}};
    for (int i = VNPU_WINDOW_AXES - 1; i >= 0; --i) {
        WindowAxis& axis = piece.window[i];
        const int64_t count = ceil_div(axis.taps, steps_[i]);
        piece.first_tap[i] = index % count * steps_[i];
        index /= count;
        axis.taps = std::min(steps_[i], axis.taps - piece.first_tap[i]);
        axis.pad_before -= piece.first_tap[i] * axis.dilation;
    }
    return piece;
}

}  // namespace vnpu::ops
