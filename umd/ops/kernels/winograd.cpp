// SPDX-License-Identifier: MIT
// Convolution by Winograd's method, for patches of 2 x 2.
//
// The transforms add and subtract the pixels of a window, so they turn an infinity into NaN, and
// can overflow where a direct sum does not. Each sum that is not finite is therefore replaced by
// the direct one. The others keep their bits, so no output learns of another's window.
#include "ops/kernels/tiles.h"

using namespace vnpu::kernel;
using namespace vnpu::ops;

namespace {

constexpr uint32_t side = WinogradOutput::side;
constexpr int64_t planes_across = side + 2;

void skip_patches(vnpu_tensor_winograd_out& transform, uint32_t count) {
    transform.first_patch += count;
    transform.patch_count -= count;
    transform.in.address += count * transform.in.row_stride * sizeof(float);
}

void start_one_later(vnpu_window_axis& axis, vnpu_tensor_window& window) {
    if (axis.pad_before != 0) {
        --axis.pad_before;
    } else if (axis.input != 0) {
        --axis.input;
        window.address += axis.stride * vnpu_format_size(window.format);
    }
}

// Each corner plane reaches one pixel of a patch: the two off the diagonal with their sign changed.
// So with zeros in the other planes, the output transform passes on what the corners hold.
class Corners {
public:
    explicit Corners(const vnpu_tensor_winograd_out& patches)
        : patches_(patches),
          planes_(patches.in),
          down_((planes_across - 1) * planes_across * planes_.batch_stride),
          across_((planes_across - 1) * planes_.batch_stride) {}

    void clear_planes() const {
        issue<VNPU_TENSOR_FILL>(
            vnpu_tensor_fill{.size = sizeof(vnpu_tensor_fill),
                             .shape = planes_shape(planes_across * planes_across),
                             .out = planes_view(0, planes_.batch_stride)});
    }

    void sum_directly(const vnpu_tensor_conv& first_pixels) const {
        for (uint32_t pixel = 0; pixel < side * side; ++pixel) {
            vnpu_tensor_conv direct = first_pixels;
            int64_t offset = -planes_.row_stride * patches_.first_patch;
            if (pixel / side != 0) {
                start_one_later(direct.in.axis[1], direct.in);
                offset += down_;
            }
            if (pixel % side != 0) {
                start_one_later(direct.in.axis[2], direct.in);
                offset += across_;
            }
            direct.in.first_pixel = patches_.first_patch;
            direct.in.pixel_count = patches_.patch_count;
            direct.out_channels = patches_.channels;
            direct.out = {planes_.address + offset * sizeof(float),
                          VNPU_FORMAT_F32,
                          0,
                          0,
                          planes_.row_stride,
                          1};
            issue<VNPU_TENSOR_CONV>(direct);
        }
    }

    // `sums` and `spare` are dense: [patch, row, column, channel].
    void restore_finite(uint64_t sums, uint64_t spare) const {
        const int64_t channels = patches_.channels;
        const auto dense = [&](uint64_t address) {
            return vnpu_tensor_view{address,
                                    VNPU_FORMAT_F32,
                                    0,
                                    {channels * side * side, side * channels, channels, 1}};
        };
        const vnpu_tensor_shape shape{4, 0, {patches_.patch_count, side, side, patches_.channels}};
        const vnpu_tensor_view corners{
            planes_.address, VNPU_FORMAT_F32, 0, {planes_.row_stride, down_, across_, 1}};
        // x - x is zero if x is finite, and otherwise NaN, which selects as true.
        apply(VNPU_FN_SUB, shape, dense(spare), dense(sums), dense(sums));
        apply(VNPU_FN_SELECT, shape, corners, dense(spare), corners, dense(sums));
    }

    void change_signs() const {
        const vnpu_tensor_view off_diagonal = planes_view(across_, down_ - across_);
        apply(VNPU_FN_NEG, planes_shape(2), off_diagonal, off_diagonal);
    }

private:
    static void apply(uint32_t function, const vnpu_tensor_shape& shape,
                      const vnpu_tensor_view& out, const vnpu_tensor_view& a,
                      const vnpu_tensor_view& b = {}, const vnpu_tensor_view& c = {}) {
        issue<VNPU_TENSOR_ELEMENTWISE>(vnpu_tensor_elementwise{
            sizeof(vnpu_tensor_elementwise), function, 0, 0, {}, shape, out, a, b, c});
    }

    vnpu_tensor_shape planes_shape(uint32_t planes) const {
        return {3, 0, {planes, patches_.patch_count, patches_.channels}};
    }

    vnpu_tensor_view planes_view(int64_t first, int64_t stride) const {
        return {planes_.address + first * sizeof(float),
                VNPU_FORMAT_F32,
                0,
                {stride, planes_.row_stride, 1}};
    }

    const vnpu_tensor_winograd_out& patches_;
    const vnpu_tensor_matrix& planes_;
    int64_t down_;
    int64_t across_;
};

// Writes the first `count` of the patches that are left, whatever their sums.
[[gnu::noinline]] void redo_patches(const WinogradOutput& tile, vnpu_tensor_winograd_out patches,
                                    uint32_t count) {
    patches.patch_count = count;
    // Taking each patch as an image of its own gives its bare sums, even past the image's edge.
    issue<VNPU_TENSOR_WINOGRAD_OUT>(
        vnpu_tensor_winograd_out{.size = sizeof(patches),
                                 .tile = side,
                                 .channels = patches.channels,
                                 .height = side,
                                 .width = side,
                                 .patch_count = count,
                                 .out = {tile.scratch, VNPU_FORMAT_F32, 0, 0, patches.channels, 1},
                                 .in = patches.in,
                                 .epilogue = {.alpha = 1}});
    const uint64_t sums_size = sizeof(float) * side * side * count * patches.channels;

    const Corners corners(patches);
    corners.clear_planes();
    corners.sum_directly(tile.direct);
    corners.restore_finite(tile.scratch, tile.scratch + sums_size);
    corners.change_signs();
    issue<VNPU_TENSOR_WINOGRAD_OUT>(patches);
}

void write_patches(const WinogradOutput& tile) {
    Attempt<vnpu_tensor_winograd_out> attempt;
    vnpu_tensor_winograd_out& left = attempt.descriptor;
    copy_program(left, tile.transform);
    while (!try_issue<VNPU_TENSOR_WINOGRAD_OUT>(attempt)) {
        skip_patches(left, attempt.bad_data.value);
        const uint32_t count = min<uint64_t>(left.patch_count, tile.redo_step);
        redo_patches(tile, left, count);
        skip_patches(left, count);
    }
}

}  // namespace

VNPU_KERNEL(winograd_input, const Tiled<vnpu_tensor_winograd_in>& tiled) {
    issue_tiles<VNPU_TENSOR_WINOGRAD_IN>(tiled);
}

VNPU_KERNEL(winograd_output, const Tiled<WinogradOutput>& tiled) {
    for_each_tile(tiled, write_patches);
}

VNPU_KERNEL(winograd, const Tiled<WinogradProgram>& tiled) {
    for_each_tile(tiled, [](const WinogradProgram& tile) {
        issue<VNPU_TENSOR_WINOGRAD_IN>(tile.input);
        issue<VNPU_TENSOR_MATMUL>(tile.products);
        write_patches(tile.output);
    });
}
