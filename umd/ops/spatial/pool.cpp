// SPDX-License-Identifier: MIT
#include "ops/spatial/pool.h"

#include <algorithm>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/call/tiling.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

static_assert(uint32_t{VNPU_POOLING_MAX} == VNPU_POOL_MAX &&
              uint32_t{VNPU_POOLING_SUM} == VNPU_POOL_SUM &&
              uint32_t{VNPU_POOLING_AVERAGE} == VNPU_POOL_AVERAGE &&
              uint32_t{VNPU_POOLING_AVERAGE_PADDED} == VNPU_POOL_AVERAGE_PADDED &&
              uint32_t{VNPU_POOLING_ARGMAX} == VNPU_POOL_ARGMAX);

void issue_pool(Plan& plan, uint32_t function, const View& out, const View& in,
                const Window& window) {
    write_pixels(plan, out, [&](const View& pixels) {
        Dispatch<vnpu_tensor_pool> dispatch;
        vnpu_tensor_pool& tile = dispatch.program;
        tile.function = function;
        tile.out = to_matrix(pixels);
        tile.in = to_descriptor(in, out.shape, window);

        const WindowCut cut =
            cut_window(plan.target(), pixels.shape[0], tap_count(window), pixels.shape[1]);
        dispatch.loop(pixels.shape[1], cut.channels)
            .extent(tile.channels)
            .advance_columns(tile.out)
            .advance(tile.in.address, vnpu_format_size(in.format));
        dispatch.loop(pixels.shape[0], cut.pixels)
            .extent(tile.in.pixel_count)
            .advance(tile.in.first_pixel, 1);
        dispatch.launch(plan, Kernel::pool);
    });
}

// The maxima or sums of a window of any size, in F32.
View pool_pieces(Plan& plan, bool is_max, const Dims& shape, const View& in, const Window& window) {
    const WindowPieces pieces(window, max_window_taps);
    const View total = plan.temporary(VNPU_FORMAT_F32, shape);
    const Plan::Scope scope(plan);
    const View partial = plan.temporary(VNPU_FORMAT_F32, shape);
    for (int64_t i = 0; i < pieces.count(); ++i) {
        issue_pool(plan, is_max ? VNPU_POOL_MAX : VNPU_POOL_SUM, i == 0 ? total : partial, in,
                   pieces[i].window);
        if (i != 0) {
            apply(plan, {is_max ? VNPU_FN_MAX : VNPU_FN_ADD}, total, total, partial);
        }
    }
    return total;
}

void pool_large_window(Plan& plan, uint32_t function, const View& out, const View& in,
                       Window window) {
    const View total = pool_pieces(plan, function == VNPU_POOL_MAX, out.shape, in, window);
    if (function == VNPU_POOL_MAX || function == VNPU_POOL_SUM) {
        copy(plan, out, total);
        return;
    }
    // An average's divisors are the sums over an image of ones.
    const auto one_plane = [](const Dims& shape) { return shape.with(0, 1).with(channel_axis, 1); };
    Dims counted = one_plane(in.shape);
    for (int i = 0; function == VNPU_POOL_AVERAGE_PADDED && i < VNPU_WINDOW_AXES; ++i) {
        counted[1 + i] += window[i].pad_before + window[i].pad_after;
        window[i].pad_before = 0;
    }
    const View ones = constant(plan, 1.0f).broadcast(counted);
    apply(plan, {VNPU_FN_DIV}, out, total,
          pool_pieces(plan, false, one_plane(out.shape), ones, window));
}

Window read_pool_window(const vnpu_pool_desc& desc, int spatial_rank) {
    Window window = read_window(desc.window, spatial_rank);
    for (int i = 0; i < spatial_rank; ++i) {
        WindowAxis& axis = window[VNPU_WINDOW_AXES - spatial_rank + i];
        axis.taps = desc.taps[i];
        if (axis.taps < 1 || axis.pad_before < 0 || axis.pad_after < 0) {
            invalid("spatial axis {} needs at least one tap, and pads that are not negative", i);
        }
        check_limit("the number of taps", tap_count(window), INT32_MAX);
    }
    if (desc.function == VNPU_POOLING_ARGMAX) {
        check_limit("the number of taps of an arg-max pool", tap_count(window), max_window_taps);
    }
    return window;
}

}  // namespace

void pool(Plan& plan, uint32_t function, const View& out, const View& in, const Window& window) {
    if (out.count() == 0) {
        return;
    }
    const View image = with_adjacent_channels(plan, in);
    if (tap_count(window) <= max_window_taps) {
        issue_pool(plan, function, out, image, window);
    } else {
        pool_large_window(plan, function, out, image, window);
    }
}

}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_pool(vnpu_stream stream, const vnpu_pool_desc* desc, vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        const uint32_t function = given.function;
        if (function > VNPU_POOLING_ARGMAX) {
            invalid("{} is not a pooling function", function);
        }
        const View in = read_input(plan, given.in, "in");
        const View out = read_output(plan, given.out);
        const Window window = read_pool_window(*desc, read_spatial_rank(in, "in"));
        if (out.rank() != in.rank() || out.shape[0] != in.shape[0] ||
            out.shape.back() != in.shape.back()) {
            invalid("in is {} and out is {}, but their rank, batch and channels must agree",
                    in.text(), out.text());
        }
        if (!is_narrow_float(in.format) && !is_byte_integer(in.format)) {
            unsupported("{} values cannot be pooled", format_name(in.format));
        }
        pool(plan, function, to_image(out), to_image(in), window);
    });
}
