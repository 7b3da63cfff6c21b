// SPDX-License-Identifier: MIT
// Sliding windows. Inside the library every image is [batch, depth, height, width, channels].
#pragma once

#include <functional>

#include <vnpu/ops/convolution.h>

#include "ops/call/plan.h"

namespace vnpu::ops {

inline constexpr int width_axis = VNPU_WINDOW_AXES;
inline constexpr int channel_axis = 1 + VNPU_WINDOW_AXES;

struct WindowAxis {
    int64_t taps = 1;
    int64_t step = 1;
    int64_t dilation = 1;
    int64_t pad_before = 0;  // may be negative
    int64_t pad_after = 0;
};

using Window = std::array<WindowAxis, VNPU_WINDOW_AXES>;

int64_t tap_count(const Window& window);

// Adds the spatial axes that `view` lacks, which are the outer ones.
View to_image(View view);

// Checks that `view` has one to three spatial axes, and returns how many.
int read_spatial_rank(const View& view, const char* name);

// The taps are left at 1.
Window read_window(const vnpu_window& window, int spatial_rank);

// The image with adjacent channels: itself, or a temporary copy.
View with_adjacent_channels(Plan& plan, const View& image);

// Has `compute` write `image` as a matrix of pixels, through a temporary if its strides need that.
void write_pixels(Plan& plan, const View& image, const std::function<void(const View&)>& compute);

vnpu_tensor_window to_descriptor(const View& in, const Dims& out_shape, const Window& window);

// Cuts a window that is too large for one instruction into boxes of at most `max_taps`.
class WindowPieces {
public:
    struct Piece {
        Window window;
        std::array<int64_t, VNPU_WINDOW_AXES> first_tap;
    };

    WindowPieces(const Window& window, int64_t max_taps);

    int64_t count() const { return count_; }
    Piece operator[](int64_t index) const;

private:
    Window window_;
    std::array<int64_t, VNPU_WINDOW_AXES> steps_{};
    int64_t count_ = 1;
};

}  // namespace vnpu::ops
