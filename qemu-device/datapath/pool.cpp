// SPDX-License-Identifier: MIT
// POOL.
#include <algorithm>

#include "datapath/window.h"

namespace vnpu::datapath {
namespace {

class MaximumFinder {
public:
    MaximumFinder(Instruction& instruction, const Window& window, int64_t taps, int64_t elements)
        : kernels_(instruction.kernels),
          window_(window),
          positions_(instruction.scratch.allocate<int64_t>(taps)),
          winners_(instruction.scratch.allocate<int32_t>(elements)) {}

    void find(const Window::Run& run, WindowBlock block, int64_t step) const {
        int64_t* next = positions_;
        window_.for_each_tap(run,
                             [&](int64_t, int64_t position, const Plane&) { *next++ = position; });
        const Rows out = block.out;
        block.out = {reinterpret_cast<std::byte*>(winners_), block.channels * 4};
        kernels_.pool_argmax(block);
        const int32_t* winner = winners_;
        for (int64_t pixel = 0; pixel < block.pixels; ++pixel) {
            auto* row = reinterpret_cast<int64_t*>(out.data + pixel * out.stride);
            for (int64_t channel = 0; channel < block.channels; ++channel, ++winner) {
                row[channel] = *winner < 0 ? -1 : positions_[*winner] + pixel * step;
            }
        }
    }

private:
    const Kernels& kernels_;
    const Window& window_;
    int64_t* positions_;  // of each tap, for the run's first pixel
    int32_t* winners_;
};

}  // namespace

void pool(Instruction& instruction, const vnpu_tensor_pool& descriptor) {
    const uint32_t function = descriptor.function;
    const uint32_t channels = descriptor.channels;
    const uint32_t pixels = descriptor.in.pixel_count;
    instruction.require(function <= VNPU_POOL_ARGMAX, descriptor.function);
    instruction.require_zero(descriptor.reserved);
    const uint64_t all_taps = count_taps(instruction, descriptor.in);
    instruction.charge(pixels > 0 && channels > 0, all_taps * pixels * channels);
    const MatrixOperand out(instruction, descriptor.out, computed_formats,
                            {1, pixels, channels, descriptor.in.first_pixel}, Access::write);
    const Window window(instruction, descriptor.in, float_formats | byte_formats, channels);
    if (!instruction.has_output()) {
        return;
    }

    const Kernels& kernels = instruction.kernels;
    const auto taps = static_cast<int64_t>(all_taps);
    const TapTable table(instruction, window, taps, channels, VNPU_FORMAT_F32);
    const uint32_t format = function == VNPU_POOL_ARGMAX ? VNPU_FORMAT_I64 : VNPU_FORMAT_F32;
    std::byte* staging =
        instruction.scratch.allocate(table.block_pixels() * channels * size_of(format));
    const MaximumFinder finder(instruction, window, taps, table.block_pixels() * channels);

    for (int64_t first = 0; first < pixels; first += table.block_pixels()) {
        const int64_t count = std::min(table.block_pixels(), pixels - first);
        const Plane plane = out.plane(0, first, 0, count, channels);
        const Rows rows = out.target(plane, format, staging);
        window.for_each_run(first, count, [&](const Window::Run& run) {
            const WindowBlock block =
                table.gather(run, {}, {rows.data + (run.pixel - first) * rows.stride, rows.stride});
            switch (function) {
            case VNPU_POOL_MAX:
                return kernels.pool_max(block);
            case VNPU_POOL_SUM:
                return kernels.pool_sum(block, 1);
            case VNPU_POOL_AVERAGE:
                return kernels.pool_sum(block, static_cast<float>(block.tap_count));
            case VNPU_POOL_AVERAGE_PADDED:
                return kernels.pool_sum(block, static_cast<float>(window.padded_taps(run)));
            default:
                return finder.find(run, block, descriptor.in.axis[2].step);
            }
        });
        out.commit(plane, format, rows, staging);
    }
}

}  // namespace vnpu::datapath
