// SPDX-License-Identifier: MIT
// DEPTHWISE.
#include <algorithm>

#include "datapath/epilogue.h"
#include "datapath/weights.h"
#include "datapath/window.h"
#include "datapath/zero_points.h"

namespace vnpu::datapath {
namespace {

// The epilogue works down columns, so it is given few enough rows for them to stay in the cache.
constexpr int64_t epilogue_rows = 8;

void subtract_zero_points(Rows weights, const int32_t* zero_points, int64_t taps,
                          int64_t channels) {
    for (int64_t tap = 0; tap < taps; ++tap) {
        auto* row = reinterpret_cast<int32_t*>(weights.data + tap * weights.stride);
        for (int64_t channel = 0; channel < channels; ++channel) {
            row[channel] -= zero_points[channel];
        }
    }
}

}  // namespace

void depthwise(Instruction& instruction, const vnpu_tensor_conv& descriptor) {
    const uint32_t channels = descriptor.in_channels;
    const uint32_t pixels = descriptor.in.pixel_count;
    instruction.require(descriptor.groups == 1, descriptor.groups);
    instruction.require(descriptor.out_channels == channels, descriptor.out_channels);
    const uint64_t all_taps = count_taps(instruction, descriptor.in);
    instruction.charge(pixels > 0 && channels > 0, 2 * all_taps * pixels * channels);
    const auto taps = static_cast<uint32_t>(all_taps);
    const MatrixOperand filter(instruction, descriptor.weights, float_formats | byte_formats,
                               {1, taps, channels}, Access::read);
    const Window window(instruction, descriptor.in, left_formats(descriptor.weights), channels);
    const int32_t* in_zero_point =
        load_zero_points(instruction, descriptor.in_zero_point, descriptor.in.format, 1);
    const int32_t* weight_zero_points =
        load_zero_points(instruction, descriptor.weight_zero_point, filter.format(), channels);
    const bool integer = byte_formats.contains(filter.format());
    Epilogue epilogue(instruction, descriptor.epilogue, descriptor.out,
                      {1, pixels, channels, descriptor.in.first_pixel}, ColumnVectors::shared,
                      integer);
    if (!instruction.has_output()) {
        return;
    }

    const Kernels& kernels = instruction.kernels;
    const uint32_t format = integer ? VNPU_FORMAT_I32 : VNPU_FORMAT_F32;
    const Rows weights = filter.read(filter.plane(0, 0, 0, taps, channels), format,
                                     instruction.scratch.allocate(int64_t{4} * taps * channels));
    if (weight_zero_points) {
        // 8-bit weights are always staged, as one row if they are broadcast.
        subtract_zero_points(weights, weight_zero_points, weights.stride != 0 ? taps : 1, channels);
    }
    const TapTable table(instruction, window, taps, channels, format);
    const int64_t stride = round_up(channels, 16) * 4;
    std::byte* sums = instruction.scratch.allocate(table.block_pixels() * stride);
    epilogue.reserve(table.block_pixels() * channels);

    for (int64_t first = 0; first < pixels; first += table.block_pixels()) {
        const int64_t count = std::min(table.block_pixels(), pixels - first);
        window.for_each_run(first, count, [&](const Window::Run& run) {
            const Rows out = {sums + (run.pixel - first) * stride, stride};
            const WindowBlock block = table.gather(run, weights, out);
            if (integer) {
                kernels.depthwise_i32(block, in_zero_point ? *in_zero_point : 0);
            } else {
                kernels.depthwise_f32(block);
            }
        });
        const EpilogueBlock& block = epilogue.begin(0, first, 0, count, channels);
        for (int64_t row = 0; row < count; row += epilogue_rows) {
            kernels.epilogue(block, {sums + row * stride, stride}, row,
                             std::min(epilogue_rows, count - row), channels);
        }
        epilogue.end();
    }
}

}  // namespace vnpu::datapath
