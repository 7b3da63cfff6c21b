// SPDX-License-Identifier: MIT
// WINOGRAD_IN and WINOGRAD_OUT.
#include <algorithm>
#include <cstring>

#include "datapath/epilogue.h"
#include "datapath/window.h"

namespace vnpu::datapath {
namespace {

constexpr int64_t most_planes = 36;
// Of pixels that the epilogue takes from the L1 cache.
constexpr int64_t winograd_block_elements = 8192;

constexpr uint32_t planes_of(uint32_t tile) {
    return (tile + 2) * (tile + 2);
}

uint32_t check_patches(const Instruction& instruction, const vnpu_tensor_window& window) {
    const uint32_t tile = window.axis[1].step;
    instruction.require(tile == 2 || tile == 4, window.axis[1].step);
    instruction.require(window.axis[0].taps == 1, window.axis[0].taps);
    for (const vnpu_window_axis& axis : std::span(window.axis).subspan(1)) {
        instruction.require(axis.step == tile, axis.step);
        instruction.require(axis.taps == tile + 2, axis.taps);
        instruction.require(axis.dilation == 1, axis.dilation);
    }
    return tile;
}

// Where the patches of WINOGRAD_OUT lie among the pixels.
class PatchGrid {
public:
    struct Corner {
        int64_t pixel;
        int64_t rows;     // inside the image, at most `tile`
        int64_t columns;  // up to the edge of the image
    };

    explicit PatchGrid(const vnpu_tensor_winograd_out& descriptor)
        : descriptor_(descriptor),
          down_(ceil_div(descriptor.height, descriptor.tile)),
          across_(ceil_div(descriptor.width, descriptor.tile)) {}

    // `patch` counts from the instruction's first.
    Corner corner(int64_t patch) const {
        const int64_t tile = descriptor_.tile;
        const int64_t line = (descriptor_.first_patch + patch) / across_;
        const int64_t x = (descriptor_.first_patch + patch) % across_ * tile;
        const int64_t y = line % down_ * tile;
        return {(line / down_ * descriptor_.height + y) * descriptor_.width + x,
                std::min(tile, descriptor_.height - y), descriptor_.width - x};
    }

    // The pixels from the first patch to the last.
    MatrixShape pixels(const Instruction& instruction) const {
        if (!instruction.has_output()) {
            return {};
        }
        const int64_t first = corner(0).pixel;
        const Corner last = corner(descriptor_.patch_count - 1);
        const int64_t end = last.pixel + (last.rows - 1) * descriptor_.width +
                            std::min<int64_t>(last.columns, descriptor_.tile);
        instruction.require(end <= UINT32_MAX, descriptor_.patch_count);
        return {1, static_cast<uint32_t>(end - first), descriptor_.channels,
                static_cast<uint32_t>(first)};
    }

private:
    const vnpu_tensor_winograd_out& descriptor_;
    int64_t down_;
    int64_t across_;
};

}  // namespace

void winograd_in(Instruction& instruction, const vnpu_tensor_winograd_in& descriptor) {
    const uint32_t channels = descriptor.channels;
    const uint32_t patches = descriptor.in.pixel_count;
    const uint64_t taps = count_taps(instruction, descriptor.in);
    const uint32_t tile = check_patches(instruction, descriptor.in);
    instruction.charge(patches > 0 && channels > 0, 4 * taps * patches * channels);
    const uint32_t planes = planes_of(tile);
    const MatrixOperand out(instruction, descriptor.out, float_formats, {planes, patches, channels},
                            Access::write);
    const Window window(instruction, descriptor.in, float_formats, channels);
    if (!instruction.has_output()) {
        return;
    }

    const int64_t most_patches = std::max<int64_t>(winograd_block_elements / channels, 1);
    const int64_t staging_size = std::min<int64_t>(most_patches, patches) * channels * 4;
    std::byte* in_staging = instruction.scratch.allocate(planes * staging_size);
    std::byte* out_staging = instruction.scratch.allocate(planes * staging_size);
    std::byte* zeros = instruction.scratch.allocate(int64_t{channels} * 4);
    std::memset(zeros, 0, size_t{channels} * 4);

    for (int64_t first = 0; first < patches; first += most_patches) {
        const int64_t count = std::min(most_patches, patches - first);
        Rows targets[most_planes];
        for (int64_t i = 0; i < planes; ++i) {
            targets[i] = out.target(out.plane(i, first, 0, count, channels), VNPU_FORMAT_F32,
                                    out_staging + i * staging_size);
        }
        window.for_each_run(first, count, [&](const Window::Run& run) {
            Rows from[most_planes];
            Rows to[most_planes];
            for (int64_t i = 0; i < planes; ++i) {
                from[i] = {zeros, 0};
                to[i] = {targets[i].data + (run.pixel - first) * targets[i].stride,
                         targets[i].stride};
            }
            window.for_each_tap(run, [&](int64_t tap, int64_t, const Plane& plane) {
                from[tap] =
                    window.input().read(plane, VNPU_FORMAT_F32, in_staging + tap * staging_size);
            });
            instruction.kernels.winograd_in({to, from, tile, run.pixels, channels});
        });
        for (int64_t i = 0; i < planes; ++i) {
            out.commit(out.plane(i, first, 0, count, channels), VNPU_FORMAT_F32, targets[i],
                       out_staging + i * staging_size);
        }
    }
}

void winograd_out(Instruction& instruction, const vnpu_tensor_winograd_out& descriptor) {
    const int64_t tile = descriptor.tile;
    const uint32_t channels = descriptor.channels;
    const uint32_t patches = descriptor.patch_count;
    instruction.require(tile == 2 || tile == 4, descriptor.tile);
    for (const uint32_t* extent : {&descriptor.height, &descriptor.width}) {
        instruction.require(*extent >= 1 && *extent <= VNPU_WINDOW_MAX_VALUE, *extent);
    }
    instruction.require_zero(descriptor.reserved);
    const uint32_t planes = planes_of(tile);
    instruction.charge(patches > 0 && channels > 0, uint64_t{3} * planes * patches * channels);
    const PatchGrid grid(descriptor);
    const MatrixShape pixels = grid.pixels(instruction);
    const MatrixOperand in(instruction, descriptor.in, float_formats, {planes, patches, channels},
                           Access::read);
    Epilogue epilogue(instruction, descriptor.epilogue, descriptor.out, pixels,
                      ColumnVectors::shared, false);
    if (!instruction.has_output()) {
        return;
    }

    const bool stops = instruction.tolerates_bad_data();
    if (stops) {
        instruction.locate_report();
    }

    const int64_t pixel_size = round_up(channels, 16) * 4;
    const int64_t most_patches =
        std::max<int64_t>(winograd_block_elements * 4 / pixel_size / tile / tile, 1);
    const int64_t line_size = most_patches * tile * pixel_size;
    const int64_t staging_size = most_patches * channels * 4;
    std::byte* staging = instruction.scratch.allocate(planes * staging_size);
    std::byte* lines = instruction.scratch.allocate(tile * line_size);
    epilogue.reserve(most_patches * tile * channels);
    Rows to[most_planes];
    for (int64_t i = 0; i < tile * tile; ++i) {
        to[i] = {lines + i / tile * line_size + i % tile * pixel_size, tile * pixel_size};
    }

    for (int64_t first = 0; first < patches && !instruction.met_bad_data();) {
        const PatchGrid::Corner corner = grid.corner(first);
        int64_t count = std::min({most_patches, patches - first, ceil_div(corner.columns, tile)});
        Rows from[most_planes];
        for (int64_t i = 0; i < planes; ++i) {
            from[i] = in.read(in.plane(i, first, 0, count, channels), VNPU_FORMAT_F32,
                              staging + i * staging_size);
        }
        const int64_t finite = instruction.kernels.winograd_out({to, from, tile, count, channels});
        if (stops && finite < count) {
            count = finite;
            instruction.note_bad_data(first + finite);
        }
        const int64_t length = std::min(count * tile, corner.columns);
        for (int64_t line = 0; length > 0 && line < corner.rows; ++line) {
            const int64_t row = corner.pixel - pixels.first_row + line * descriptor.width;
            instruction.kernels.epilogue(epilogue.begin(0, row, 0, length, channels),
                                         {lines + line * line_size, pixel_size}, 0, length,
                                         channels);
            epilogue.end();
        }
        first += count;
    }
}

}  // namespace vnpu::datapath
