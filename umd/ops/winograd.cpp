// SPDX-License-Identifier: MIT
#include "ops/winograd.h"

#include <algorithm>

#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/tiling.h"

namespace vnpu::ops {
namespace {

// With fewer channels, the transforms cost what the products save.
constexpr int64_t min_channels = 32;

// Patches of 4 make a filter 4 times larger, and patches of 2 nearly twice. Wide layers tend to
// have small images, which would spend their time reading it.
constexpr int64_t max_channel_pairs_for_4 = int64_t{128} * 128;
constexpr int64_t max_channel_pairs_for_2 = int64_t{256} * 256;

// Each tile reads the whole of a filter this small, and keeps its planes in the scratchpad.
constexpr int64_t max_fused_filter_size = 1 << 20;
constexpr int64_t fused_planes_size = 512 << 10;

// Otherwise the tiles share out the planes, which pass through this much workspace.
constexpr int64_t shared_planes_size = 4 << 20;

int64_t plane_count(const PackedFilter& filter) {
    return int64_t{filter.winograd_patch + 2} * (filter.winograd_patch + 2);
}

PackedMatrix plane_layout(const PackedFilter& filter) {
    return {filter.format, 0, filter.in_channels, filter.out_channels};
}

// The matrix that takes a filter's 9 taps to its planes: see vnpu_tensor_winograd_in.
std::vector<float> filter_transform(int64_t patch) {
    using Rows = std::vector<std::array<double, 4>>;  // three numerators and their denominator
    const Rows g = patch == 2 ? Rows{{1, 0, 0, 1}, {1, 1, 1, 2}, {1, -1, 1, 2}, {0, 0, 1, 1}}
                              : Rows{{1, 0, 0, 4},  {1, 1, 1, -6},  {1, -1, 1, -6},
                                     {1, 2, 4, 24}, {1, -2, 4, 24}, {0, 0, 1, 1}};
    std::vector<float> result;
    for (const auto& down : g) {
        for (const auto& across : g) {
            for (int tap = 0; tap < 9; ++tap) {
                result.push_back(
                    static_cast<float>(down[tap / 3] * across[tap % 3] / (down[3] * across[3])));
            }
        }
    }
    return result;
}

// Planes lie an odd number of cache lines apart, so that they fall into different sets.
View planes_at(uint64_t address, int64_t planes, int64_t patches, int64_t channels) {
    const int64_t row = round_up(channels, 16);
    return {address, VNPU_FORMAT_F32, {planes, patches, channels}, {patches * row | 16, row, 1}};
}

int64_t planes_size(const View& planes) {
    return planes.shape[0] * planes.byte_stride(0);
}

class Winograd {
public:
    Winograd(const Convolution& conv, const View& out, const Epilogue& epilogue)
        : filter_(conv.filter), planes_(plane_count(filter_)) {
        const int64_t side = filter_.winograd_patch;
        Dims grid = conv.out_shape;
        Window window = conv.window;
        for (const int axis : {1, 2}) {
            grid[1 + axis] = ceil_div(grid[1 + axis], side);
            window[axis].taps = side + 2;
            window[axis].step = side;
        }
        patches_ = grid.range(0, channel_axis).product();

        const auto in_channels = static_cast<uint32_t>(filter_.in_channels);
        const auto out_channels = static_cast<uint32_t>(filter_.out_channels);
        program_.input = {.size = sizeof(program_.input),
                          .channels = in_channels,
                          .in = to_descriptor(conv.in, grid, window)};
        program_.products = {.size = sizeof(program_.products),
                             .batch = static_cast<uint32_t>(planes_),
                             .n = out_channels,
                             .k = in_channels,
                             .b = plane_layout(filter_).at(conv.weights),
                             .epilogue = {.alpha = 1}};
        program_.output = {.size = sizeof(program_.output),
                           .tile = filter_.winograd_patch,
                           .channels = out_channels,
                           .height = static_cast<uint32_t>(conv.out_shape[2]),
                           .width = static_cast<uint32_t>(conv.out_shape[3]),
                           .out = to_matrix(out),
                           .epilogue = epilogue.descriptor()};
        program_.output.epilogue.residual = to_matrix(epilogue.residual);
    }

    void run(Plan& plan) {
        const int64_t patch_size = planes_ * (filter_.in_channels + filter_.out_channels) * 4;
        if (winograd_filter_size(filter_) <= max_fused_filter_size) {
            run_fused(plan, fused_planes_size / patch_size);
            return;
        }
        const int64_t step = ceil_div(
            patches_, ceil_div(patches_, std::max<int64_t>(shared_planes_size / patch_size, 64)));
        place_planes(step,
                     [&](int64_t size) { return plan.temporary(VNPU_FORMAT_U8, {size}).address; });
        for (int64_t first = 0; first < patches_; first += step) {
            const int64_t count = std::min(step, patches_ - first);
            transform_input(plan, first, count);
            multiply(plan, count);
            transform_output(plan, first, count);
        }
    }

private:
    void place_planes(int64_t patches, const std::function<uint64_t(int64_t size)>& allocate) {
        View inputs = planes_at(0, planes_, patches, filter_.in_channels);
        View sums = planes_at(planes_size(inputs), planes_, patches, filter_.out_channels);
        inputs.address = allocate(planes_size(inputs) + planes_size(sums));
        sums.address += inputs.address;
        program_.input.out = program_.products.a = to_matrix(inputs);
        program_.products.out = program_.output.in = to_matrix(sums);
    }

    void run_fused(Plan& plan, int64_t max_patches) {
        const int64_t tiles = plan.target().tiles;
        const int64_t step = ceil_div(patches_, round_up(ceil_div(patches_, max_patches), tiles));
        int64_t shared_size = 0;
        place_planes(step, [&](int64_t size) {
            shared_size = size;
            return scratchpad_address;
        });

        Dispatch<WinogradProgram> dispatch;
        WinogradProgram& tile = dispatch.program = program_;
        dispatch.loop(patches_, step)
            .extent(tile.input.in.pixel_count)
            .extent(tile.products.m)
            .extent(tile.output.patch_count)
            .advance(tile.input.in.first_pixel, 1)
            .advance(tile.output.first_patch, 1);
        dispatch.launch(plan, Kernel::winograd, shared_size);
    }

    void transform_input(Plan& plan, int64_t first, int64_t count) const {
        Dispatch<vnpu_tensor_winograd_in> dispatch;
        vnpu_tensor_winograd_in& tile = dispatch.program = program_.input;
        tile.in.first_pixel = first;
        const WindowCut cut = cut_window(plan.target(), count, planes_, filter_.in_channels);
        dispatch.loop(filter_.in_channels, cut.channels)
            .extent(tile.channels)
            .advance(tile.in.address, vnpu_format_size(tile.in.format))
            .advance_columns(tile.out);
        dispatch.loop(count, cut.pixels)
            .extent(tile.in.pixel_count)
            .advance(tile.in.first_pixel, 1)
            .advance_rows(tile.out);
        dispatch.launch(plan, Kernel::winograd_input);
    }

    void multiply(Plan& plan, int64_t count) const {
        Dispatch<vnpu_tensor_matmul> dispatch;
        vnpu_tensor_matmul& tile = dispatch.program = program_.products;
        const ProductCut cut =
            cut_product(plan.target(), {planes_, count, filter_.out_channels, filter_.in_channels});
        dispatch.loop(filter_.out_channels, cut.n)
            .extent(tile.n)
            .advance_columns(tile.b)
            .advance_columns(tile.out);
        dispatch.loop(count, cut.m).extent(tile.m).advance_rows(tile.a).advance_rows(tile.out);
        dispatch.loop(planes_, cut.batch)
            .extent(tile.batch)
            .advance_batch(tile.a)
            .advance_batch(tile.b)
            .advance_batch(tile.out);
        dispatch.launch(plan, Kernel::matmul);
    }

    void transform_output(Plan& plan, int64_t first, int64_t count) const {
        Dispatch<vnpu_tensor_winograd_out> dispatch;
        vnpu_tensor_winograd_out& tile = dispatch.program = program_.output;
        tile.first_patch = first;
        const WindowCut cut = cut_window(plan.target(), count, planes_, filter_.out_channels,
                                         2 * int64_t{tile.width / tile.tile + 1});
        dispatch.loop(filter_.out_channels, cut.channels)
            .extent(tile.channels)
            .advance_columns(tile.in)
            .advance_columns(tile.out)
            .advance_columns(tile.epilogue.residual)
            .advance(tile.epilogue.bias)
            .advance(tile.epilogue.column_scale);
        dispatch.loop(count, cut.pixels)
            .extent(tile.patch_count)
            .advance(tile.first_patch, 1)
            .advance_rows(tile.in);
        dispatch.launch(plan, Kernel::winograd_output);
    }

    const PackedFilter& filter_;
    int64_t planes_;
    int64_t patches_ = 0;
    WinogradProgram program_{};
};

}  // namespace

uint8_t choose_winograd_patch(const PackedFilter& filter) {
    constexpr std::array<int32_t, VNPU_WINDOW_AXES> ones{1, 1, 1}, three_by_three{1, 3, 3};
    const auto [fewer, more] = std::minmax(filter.in_channels, filter.out_channels);
    if (filter.format != VNPU_FORMAT_F32 || filter.spatial_rank != 2 || filter.groups != 1 ||
        filter.taps != three_by_three || filter.steps != ones || filter.dilations != ones ||
        fewer < min_channels || fewer * more > max_channel_pairs_for_2) {
        return 0;
    }
    return fewer * more <= max_channel_pairs_for_4 ? 4 : 2;
}

int64_t winograd_filter_size(const PackedFilter& filter) {
    return plane_count(filter) * plane_layout(filter).size();
}

void pack_winograd_filter(Plan& plan, const PackedFilter& filter, uint64_t address,
                          const View& weights) {
    const int64_t planes = plane_count(filter);
    const View transform =
        plan.table(VNPU_FORMAT_F32, {planes, 9}, filter_transform(filter.winograd_patch));
    const View by_tap = weights.move_axis(0, 2);
    const bool is_matrix = by_tap.merge(0, 2) && by_tap.merge(2, 4);
    const View taps = *(is_matrix ? by_tap : stage(plan, by_tap)).merge(2, 4)->merge(0, 2);
    const View result =
        plan.temporary(VNPU_FORMAT_F32, {planes, filter.out_channels, filter.in_channels});
    multiply_matrices(plan, *result.merge(1, 3), transform, taps);
    pack(plan, plane_layout(filter), address, result.move_axis(1, 2));
}

void convolve_winograd(Plan& plan, const Convolution& conv, const View& out,
                       const Epilogue& epilogue) {
    const Plan::Scope scope(plan);
    Winograd(conv, out, epilogue).run(plan);
}

}  // namespace vnpu::ops
