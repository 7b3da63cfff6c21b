// SPDX-License-Identifier: MIT
#include "datapath/window.h"

#include <algorithm>

namespace vnpu::datapath {
namespace {

// Pixels times channels in one block of a window kernel, and that times the taps.
constexpr int64_t block_elements = 4096;
constexpr int64_t most_staged_elements = 32 * block_elements;

// How many taps lie before input position `limit`.
int64_t taps_before(const vnpu_window_axis& axis, int64_t origin, int64_t limit) {
    const int64_t distance = std::max<int64_t>(limit - origin, 0);
    return std::min<int64_t>(axis.dilation == 1 ? distance : ceil_div(distance, axis.dilation),
                             axis.taps);
}

Window::TapRange taps_inside(const vnpu_window_axis& axis, int64_t output) {
    const int64_t origin = output * axis.step - axis.pad_before;
    return {taps_before(axis, origin, 0), taps_before(axis, origin, axis.input), origin};
}

uint32_t image_of(const vnpu_tensor_window& window, uint32_t pixel) {
    return pixel / window.axis[2].output / window.axis[1].output / window.axis[0].output;
}

}  // namespace

uint64_t count_taps(const Instruction& instruction, const vnpu_tensor_window& window) {
    instruction.require_zero(window.reserved);
    instruction.require(window.pixel_count <= UINT32_MAX - window.first_pixel, window.pixel_count);
    for (const vnpu_window_axis& axis : window.axis) {
        for (const uint32_t* field : {&axis.output, &axis.taps, &axis.step, &axis.dilation}) {
            instruction.require(*field >= 1 && *field <= VNPU_WINDOW_MAX_VALUE, *field);
        }
        for (const uint32_t* field : {&axis.input, &axis.pad_before, &axis.pad_after}) {
            instruction.require(*field <= VNPU_WINDOW_MAX_VALUE, *field);
        }
        instruction.require_zero(axis.reserved);
    }
    return vnpu_work_taps(&window);
}

Window::Window(Instruction& instruction, const vnpu_tensor_window& window, FormatSet formats,
               uint64_t channels)
    : window_(window), channels_(static_cast<int64_t>(channels)) {
    instruction.require_format(window.format, formats);
    if (!instruction.has_output()) {
        return;
    }
    const uint32_t first_image = image_of(window, window.first_pixel);
    const uint32_t last_image = image_of(window, window.first_pixel + window.pixel_count - 1);
    const auto& [depth, height, width] = window.axis;
    const Axis axes[] = {{last_image - first_image + 1, window.image_stride, first_image},
                         {depth.input, depth.stride},
                         {height.input, height.stride},
                         {width.input, width.stride},
                         {channels, 1}};
    first_image_ = first_image;
    input_ = {instruction, window.address, window.format, axes, Access::read, Coverage::on_request};
    // About as much as the pixels read, if neighbours share what their windows have in common.
    uint64_t elements = window.pixel_count * channels;
    for (const vnpu_window_axis& axis : window.axis) {
        elements *= axis.output > 1 ? std::min(axis.step, axis.taps) : axis.taps;
    }
    instruction.result.bytes += elements * size_of(window.format);

    if (input_.needs_cover() && channels > 0) {
        for_each_run(0, window.pixel_count, [&](const Run& run) {
            for_each_tap(run, [&](int64_t, int64_t, const Plane& plane) { input_.cover(plane); });
        });
    }
}

Window::Run Window::run_at(int64_t pixel, int64_t most_pixels) const {
    const auto& [depth, height, width] = window_.axis;
    const auto number = static_cast<uint32_t>(window_.first_pixel + pixel);
    const uint32_t x = number % width.output;
    const uint32_t line = number / width.output;
    const uint32_t plane = line / height.output;
    Run run = {pixel,
               1,
               plane / depth.output,
               {taps_inside(depth, plane % depth.output), taps_inside(height, line % height.output),
                taps_inside(width, x)}};
    const TapRange& columns = run.taps[2];
    if (columns.first == 0 && columns.end == width.taps) {
        const int64_t last_tap = columns.origin + (columns.end - 1) * width.dilation;
        const int64_t fitting = (width.input - 1 - last_tap) / width.step + 1;
        run.pixels = std::min({fitting, int64_t{width.output - x}, most_pixels});
    }
    return run;
}

int64_t Window::padded_taps(const Run& run) const {
    int64_t taps = 1;
    for (size_t i = 0; i < VNPU_WINDOW_AXES; ++i) {
        const vnpu_window_axis& axis = window_.axis[i];
        taps *= taps_before(axis, run.taps[i].origin, axis.input + axis.pad_after);
    }
    return taps;
}

TapTable::TapTable(Instruction& instruction, const Window& window, int64_t taps, int64_t channels,
                   uint32_t format)
    : window_(window),
      channels_(channels),
      format_(format),
      block_pixels_(
          std::max<int64_t>(std::min(block_elements, most_staged_elements / taps) / channels, 1)),
      taps_(instruction.scratch.allocate<WindowTap>(taps)),
      staging_(instruction.scratch.allocate(taps * block_pixels_ * channels * 4)) {}

WindowBlock TapTable::gather(const Window::Run& run, Rows weights, Rows out) const {
    int64_t count = 0;
    window_.for_each_tap(run, [&](int64_t tap, int64_t, const Plane& plane) {
        std::byte* staging = staging_ + count * run.pixels * channels_ * 4;
        taps_[count++] = {window_.input().read(plane, format_, staging),
                          weights.data + tap * weights.stride};
    });
    return {out, taps_, count, run.pixels, channels_};
}

}  // namespace vnpu::datapath
