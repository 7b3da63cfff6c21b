// SPDX-License-Identifier: MIT
// POOL.
#include <algorithm>
#include <cmath>

#include "datapath/window.h"

namespace vnpu::datapath {
namespace {

// `positions` has room for one value a tap.
void find_maxima(const Window& window, const Window::Run& run, const WindowBlock& block,
                 int64_t step, int64_t* positions) {
    int64_t* next = positions;
    window.for_each_tap(run, [&](int64_t, int64_t position, const Plane&) { *next++ = position; });
    for (int64_t pixel = 0; pixel < block.pixels; pixel++) {
        auto* out = reinterpret_cast<int64_t*>(block.out.data + pixel * block.out.stride);
        for (int64_t channel = 0; channel < block.channels; channel++) {
            int64_t found = -1;
            float most = 0;
            for (int64_t tap = 0; tap < block.tap_count && !std::isnan(most); tap++) {
                const Rows in = block.taps[tap].pixels;
                const float value = reinterpret_cast<float*>(in.data + pixel * in.stride)[channel];
                if (tap == 0 || !(value <= most)) {
                    most = value;
                    found = positions[tap] + pixel * step;
                }
            }
            out[channel] = found;
        }
    }
}

}  // namespace

void pool(Instruction& instruction, const vnpu_tensor_pool& descriptor) {
    const uint32_t function = descriptor.function;
    const uint32_t channels = descriptor.channels;
    const uint32_t pixels = descriptor.in.pixel_count;
    instruction.require(function <= VNPU_POOL_ARGMAX, descriptor.function);
    instruction.require_zero(descriptor.reserved);
    const uint64_t all_taps = count_taps(instruction, descriptor.in);
    instruction.charge(pixels > 0 && channels > 0, vnpu_work_window(pixels, all_taps, channels),
                       all_taps * pixels * channels);
    const MatrixOperand out(instruction, descriptor.out, kPlain,
                            {1, pixels, channels, descriptor.in.first_pixel}, Access::write);
    const Window window(instruction, descriptor.in, kFloats | kBytes, channels);
    if (!instruction.has_output()) {
        return;
    }

    const Kernels& kernels = instruction.kernels;
    const auto taps = static_cast<int64_t>(all_taps);
    const TapTable table(instruction, window, taps, channels, VNPU_FORMAT_F32);
    const uint32_t format = function == VNPU_POOL_ARGMAX ? VNPU_FORMAT_I64 : VNPU_FORMAT_F32;
    std::byte* staging =
        instruction.scratch.allocate(table.block_pixels() * channels * size_of(format));
    auto* positions = instruction.scratch.allocate<int64_t>(taps);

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
                return find_maxima(window, run, block, descriptor.in.axis[2].step, positions);
            }
        });
        out.commit(plane, format, rows, staging);
    }
}

}  // namespace vnpu::datapath
