// SPDX-License-Identifier: MIT
#include "ops/products/winograd.h"

#include <algorithm>

#include "ops/call/tiling.h"
#include "ops/products/matmul.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

// With fewer channels, the transforms cost what the products save.
constexpr int64_t min_channels = 32;

// Wider layers tend to have small images, which would spend their time reading the larger filter.
constexpr int64_t max_channel_pairs = int64_t{256} * 256;

constexpr int64_t side = WinogradOutput::side;
constexpr int64_t plane_count = (side + 2) * (side + 2);

// Each tile reads the whole of a filter this small, and keeps its planes in the scratchpad.
constexpr int64_t max_fused_filter_size = 1 << 20;
constexpr int64_t fused_planes_size = 512 << 10;

// Otherwise the tiles share out the planes, which pass through this much workspace.
constexpr int64_t shared_planes_size = 4 << 20;

// Patches with a sum that is not finite are redone this many at a time, in this much scratchpad.
constexpr int64_t max_redo_patches = 64;
constexpr int64_t max_redo_size = 256 << 10;

PackedMatrix plane_layout(const PackedFilter& filter) {
    return {filter.format, 0, filter.in_channels, filter.out_channels};
}

int64_t transformed_size(const PackedFilter& filter) {
    return plane_count * plane_layout(filter).size();
}

// The filter as it was given, which follows its planes.
View direct_filter(const PackedFilter& filter, uint64_t address) {
    return View::dense(address + transformed_size(filter), VNPU_FORMAT_F32,
                       {3, 3, filter.in_channels, filter.out_channels});
}

// The matrix that takes a filter's 9 taps to its planes: see vnpu_tensor_winograd_in.
std::vector<float> filter_transform() {
    constexpr float g[][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
    std::vector<float> result;
    for (const auto& down : g) {
        for (const auto& across : g) {
            for (int tap = 0; tap < 9; ++tap) {
                result.push_back(down[tap / 3] * across[tap % 3]);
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
        : filter_(conv.filter) {
        Dims grid = conv.out_shape;
        Window first_pixels = conv.window, patches = conv.window;
        for (const int axis : {1, 2}) {
            grid[1 + axis] = ceil_div(grid[1 + axis], side);
            patches[axis].taps = side + 2;
            patches[axis].step = first_pixels[axis].step = side;
        }
        patches_ = grid.range(0, channel_axis).product();

        const auto in_channels = static_cast<uint32_t>(filter_.in_channels);
        const auto out_channels = static_cast<uint32_t>(filter_.out_channels);
        program_.input = {.size = sizeof(program_.input),
                          .channels = in_channels,
                          .in = to_descriptor(conv.in, grid, patches)};
        program_.products = {.size = sizeof(program_.products),
                             .batch = plane_count,
                             .n = out_channels,
                             .k = in_channels,
                             .b = plane_layout(filter_).at(conv.weights),
                             .epilogue = {.alpha = 1}};
        auto& [transform, direct, scratch, redo_step] = program_.output;
        transform = {.size = sizeof(transform),
                     .tile = side,
                     .channels = out_channels,
                     .height = static_cast<uint32_t>(conv.out_shape[2]),
                     .width = static_cast<uint32_t>(conv.out_shape[3]),
                     .out = to_matrix(out),
                     .epilogue = epilogue.descriptor()};
        transform.epilogue.residual = to_matrix(epilogue.residual);
        direct = {.size = sizeof(direct),
                  .groups = 1,
                  .in_channels = in_channels,
                  .in = to_descriptor(conv.in, grid, first_pixels),
                  .weights = to_matrix(*direct_filter(filter_, conv.weights).merge(0, 3)),
                  .epilogue = {.alpha = 1}};

        const int64_t redo_patch_size = 2 * side * side * filter_.out_channels * 4;
        const int64_t redo_patches = std::min(max_redo_size / redo_patch_size, max_redo_patches);
        scratch = scratchpad_address;
        redo_step = redo_patches;
        redo_size_ = redo_patches * redo_patch_size;
    }

    void run(Plan& plan) {
        const int64_t patch_size = plane_count * (filter_.in_channels + filter_.out_channels) * 4;
        if (transformed_size(filter_) <= max_fused_filter_size) {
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
        View inputs = planes_at(0, plane_count, patches, filter_.in_channels);
        View sums = planes_at(planes_size(inputs), plane_count, patches, filter_.out_channels);
        inputs.address = allocate(planes_size(inputs) + planes_size(sums));
        sums.address += inputs.address;
        program_.input.out = program_.products.a = to_matrix(inputs);
        program_.products.out = program_.output.transform.in = to_matrix(sums);
    }

    void run_fused(Plan& plan, int64_t max_patches) {
        const int64_t tiles = plan.target().tiles;
        const int64_t step = ceil_div(patches_, round_up(ceil_div(patches_, max_patches), tiles));
        int64_t shared_size = 0;
        place_planes(step, [&](int64_t size) {
            shared_size = redo_size_ + size;
            return scratchpad_address + redo_size_;
        });

        Dispatch<WinogradProgram> dispatch;
        WinogradProgram& tile = dispatch.program = program_;
        dispatch.loop(patches_, step)
            .extent(tile.input.in.pixel_count)
            .extent(tile.products.m)
            .extent(tile.output.transform.patch_count)
            .advance(tile.input.in.first_pixel, 1)
            .advance(tile.output.transform.first_patch, 1);
        dispatch.launch(plan, Kernel::winograd, shared_size);
    }

    void transform_input(Plan& plan, int64_t first, int64_t count) const {
        Dispatch<vnpu_tensor_winograd_in> dispatch;
        vnpu_tensor_winograd_in& tile = dispatch.program = program_.input;
        tile.in.first_pixel = first;
        const WindowCut cut = cut_window(plan.target(), count, plane_count, filter_.in_channels);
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
        const ProductCut cut = cut_product(
            plan.target(), {plane_count, count, filter_.out_channels, filter_.in_channels});
        dispatch.loop(filter_.out_channels, cut.n)
            .extent(tile.n)
            .advance_columns(tile.b)
            .advance_columns(tile.out);
        dispatch.loop(count, cut.m).extent(tile.m).advance_rows(tile.a).advance_rows(tile.out);
        dispatch.loop(plane_count, cut.batch)
            .extent(tile.batch)
            .advance_batch(tile.a)
            .advance_batch(tile.b)
            .advance_batch(tile.out);
        dispatch.launch(plan, Kernel::matmul);
    }

    void transform_output(Plan& plan, int64_t first, int64_t count) const {
        Dispatch<WinogradOutput> dispatch;
        dispatch.program = program_.output;
        vnpu_tensor_winograd_out& tile = dispatch.program.transform;
        tile.first_patch = first;
        const WindowCut cut = cut_window(plan.target(), count, plane_count, filter_.out_channels,
                                         2 * int64_t{tile.width / tile.tile + 1});
        dispatch.loop(filter_.out_channels, cut.channels)
            .extent(tile.channels)
            .advance_columns(dispatch.program.direct.weights)
            .advance_columns(tile.in)
            .advance_columns(tile.out)
            .advance_columns(tile.epilogue.residual)
            .advance(tile.epilogue.bias)
            .advance(tile.epilogue.column_scale);
        dispatch.loop(count, cut.pixels)
            .extent(tile.patch_count)
            .advance(tile.first_patch, 1)
            .advance_rows(tile.in);
        dispatch.launch(plan, Kernel::winograd_output, redo_size_);
    }

    const PackedFilter& filter_;
    int64_t redo_size_ = 0;
    int64_t patches_ = 0;
    WinogradProgram program_{};
};

}  // namespace

bool suits_winograd(const PackedFilter& filter) {
    constexpr std::array<int32_t, VNPU_WINDOW_AXES> ones{1, 1, 1}, three_by_three{1, 3, 3};
    const auto [fewer, more] = std::minmax(filter.in_channels, filter.out_channels);
    return filter.format == VNPU_FORMAT_F32 && filter.spatial_rank == 2 && filter.groups == 1 &&
           filter.taps == three_by_three && filter.steps == ones && filter.dilations == ones &&
           fewer >= min_channels && fewer * more <= max_channel_pairs;
}

int64_t winograd_filter_size(const PackedFilter& filter) {
    return transformed_size(filter) + direct_filter(filter, 0).count() * 4;
}

void pack_winograd_filter(Plan& plan, const PackedFilter& filter, uint64_t address,
                          const View& weights) {
    const View direct = direct_filter(filter, address);
    copy(plan, direct, weights.move_axis(0, 3));
    const View transform = plan.table(VNPU_FORMAT_F32, {plane_count, 9}, filter_transform());
    const View planes =
        plan.temporary(VNPU_FORMAT_F32, {plane_count, filter.in_channels, filter.out_channels});
    multiply_matrices(plan, *planes.merge(1, 3), transform, *direct.merge(2, 4)->merge(0, 2));
    pack(plan, plane_layout(filter), address, planes);
}

void convolve_winograd(Plan& plan, const Convolution& conv, const View& out,
                       const Epilogue& epilogue) {
    const Plan::Scope scope(plan);
    Winograd(conv, out, epilogue).run(plan);
}

}  // namespace vnpu::ops
