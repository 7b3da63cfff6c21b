// SPDX-License-Identifier: MIT
// The sliding window of CONV, DEPTHWISE, POOL and WINOGRAD_IN, as runs of pixels and their taps.
#pragma once

#include <array>

#include "datapath/operand.h"

namespace vnpu::datapath {

// Checks the window's fields. Returns its number of taps, saturated.
uint64_t count_taps(const Instruction& instruction, const vnpu_tensor_window& window);

class Window {
public:
    // The taps of one axis that fall inside the input.
    struct TapRange {
        int64_t first;
        int64_t end;
        int64_t origin;  // the input position of tap 0
    };

    // Consecutive output pixels of one line that have the same taps inside the input.
    struct Run {
        int64_t pixel;  // the first, counted from the instruction's first
        int64_t pixels;
        int64_t image;
        std::array<TapRange, VNPU_WINDOW_AXES> taps;
    };

    // Translates what the instruction's pixels read of each pixel's first `channels`.
    Window(Instruction& instruction, const vnpu_tensor_window& window, FormatSet formats,
           uint64_t channels);

    const Operand& input() const { return input_; }

    template <typename Visit>
    void for_each_run(int64_t pixel, int64_t pixels, const Visit& visit) const {
        for (const int64_t end = pixel + pixels; pixel < end;) {
            const Run run = run_at(pixel, end - pixel);
            visit(run);
            pixel += run.pixels;
        }
    }

    // Calls visit(number, position, plane) in order, for each tap inside the input. The plane is
    // the run's pixels by all channels, and `position` numbers its first pixel within the image.
    template <typename Visit>
    void for_each_tap(const Run& run, const Visit& visit) const {
        const TapRange& range = run.taps[2];
        const vnpu_window_axis& width = window_.axis[2];
        for_each_line(run, [&](int64_t tap, int64_t position, Plane plane) {
            const int64_t first_offset = plane.offset;
            for (int64_t i = 0; i < range.end - range.first; ++i) {
                plane.offset = first_offset + i * width.dilation * width.stride;
                visit(tap + i, position + i * width.dilation, plane);
            }
        });
    }

    // Likewise, for only the first such tap of each line of the window.
    template <typename Visit>
    void for_each_line(const Run& run, const Visit& visit) const {
        const auto& [depth, height, width] = window_.axis;
        const auto& [planes, lines, columns] = run.taps;
        if (columns.first == columns.end) {
            return;
        }
        const int64_t x = columns.origin + columns.first * width.dilation;
        const int64_t pixel_stride = run.pixels > 1 ? width.step * width.stride : 0;
        for (int64_t i = planes.first; i < planes.end; ++i) {
            const int64_t z = planes.origin + i * depth.dilation;
            for (int64_t j = lines.first; j < lines.end; ++j) {
                const int64_t y = lines.origin + j * height.dilation;
                const int64_t offset = (run.image - first_image_) * window_.image_stride +
                                       z * depth.stride + y * height.stride + x * width.stride;
                const uint64_t line = z * height.input + y;
                visit((i * height.taps + j) * width.taps + columns.first,
                      static_cast<int64_t>((line * width.input + x) & (INT64_MAX >> 1)),
                      Plane{offset, run.pixels, channels_, pixel_stride, 1});
            }
        }
    }

    // How many of a run's taps fall inside the input and its padding.
    int64_t padded_taps(const Run& run) const;

private:
    Run run_at(int64_t pixel, int64_t most_pixels) const;

    const vnpu_tensor_window& window_;
    int64_t channels_;
    int64_t first_image_ = 0;
    Operand input_;
};

// Feeds runs to the SIMD path's window kernels, as 32-bit elements.
class TapTable {
public:
    TapTable(Instruction& instruction, const Window& window, int64_t taps, int64_t channels,
             uint32_t format);

    // The most pixels that gather() takes.
    int64_t block_pixels() const { return block_pixels_; }

    // `weights` has a row for each tap, or is null.
    WindowBlock gather(const Window::Run& run, Rows weights, Rows out) const;

private:
    const Window& window_;
    int64_t channels_;
    uint32_t format_;
    int64_t block_pixels_;
    WindowTap* taps_;
    std::byte* staging_;
};

}  // namespace vnpu::datapath
