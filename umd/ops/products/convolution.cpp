// SPDX-License-Identifier: MIT
#include <algorithm>

#include <vnpu/ops/convolution.h>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/call/tiling.h"
#include "ops/products/epilogue.h"
#include "ops/products/filter.h"
#include "ops/products/winograd.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

using ConvDispatch = Dispatch<vnpu_tensor_conv>;

// `out` and the residual are matrices of pixels.
void describe(vnpu_tensor_conv& tile, const Convolution& conv, const View& out,
              const Epilogue& epilogue) {
    tile.out = to_matrix(out);
    tile.in_zero_point = to_vector(conv.in_zero_point);
    tile.weight_zero_point = to_vector(conv.filter_zero_point);
    tile.epilogue = epilogue.descriptor();
    tile.epilogue.residual = to_matrix(epilogue.residual);
}

std::array<vnpu_tensor_vector*, 3> channel_vectors(vnpu_tensor_conv& tile) {
    return {&tile.weight_zero_point, &tile.epilogue.bias, &tile.epilogue.column_scale};
}

void advance_output_channels(ConvDispatch& dispatch) {
    vnpu_tensor_conv& tile = dispatch.program;
    dispatch.advance_columns(tile.out).advance_columns(tile.epilogue.residual);
    for (vnpu_tensor_vector* vector : channel_vectors(tile)) {
        dispatch.advance(*vector);
    }
}

void loop_over_pixels(ConvDispatch& dispatch, int64_t pixels, int64_t step) {
    vnpu_tensor_window& window = dispatch.program.in;
    dispatch.loop(pixels, step).extent(window.pixel_count).advance(window.first_pixel, 1);
}

void convolve_piece(Plan& plan, const Convolution& conv, const PackedFilter::Piece& piece,
                    const View& out, const Epilogue& epilogue) {
    const PackedFilter& filter = conv.filter;
    ConvDispatch dispatch;
    vnpu_tensor_conv& tile = dispatch.program;
    describe(tile, conv, out, epilogue);
    tile.in_channels = piece.channels;
    tile.in = to_descriptor(conv.in.slice(channel_axis, piece.first_channel, piece.channels),
                            conv.out_shape, piece.taps.window);
    tile.weights = piece.matrix.at(conv.weights + piece.offset);
    for (vnpu_tensor_matrix* matrix : {&tile.out, &tile.epilogue.residual}) {
        matrix->batch_stride = matrix->column_stride * filter.out_channels;
    }

    // An instruction takes its groups' channels to be adjacent, which a piece's are not.
    const ProductCut cut =
        cut_product(plan.target(), {filter.groups, out.shape[0], filter.out_channels,
                                    tap_count(piece.taps.window) * (piece.channels + 4), true,
                                    piece.channels == filter.in_channels});
    dispatch.loop(filter.out_channels, cut.n)
        .extent(tile.out_channels)
        .advance_columns(tile.weights);
    advance_output_channels(dispatch);
    loop_over_pixels(dispatch, out.shape[0], cut.m);
    dispatch.loop(filter.groups, cut.batch)
        .extent(tile.groups)
        .advance(tile.in.address, filter.in_channels * vnpu_format_size(conv.in.format))
        .advance_batch(tile.weights)
        .advance_batch(tile.out)
        .advance_batch(tile.epilogue.residual);
    for (vnpu_tensor_vector* vector : channel_vectors(tile)) {
        dispatch.advance(*vector, filter.out_channels);
    }
    dispatch.launch(plan, Kernel::convolution);
}

void convolve_depthwise(Plan& plan, const Convolution& conv, const View& out,
                        const Epilogue& epilogue) {
    const int64_t channels = conv.filter.groups, multiplier = conv.filter.out_channels;
    ConvDispatch dispatch;
    vnpu_tensor_conv& tile = dispatch.program;
    describe(tile, conv, out, epilogue);
    tile.groups = 1;
    tile.in = to_descriptor(conv.in, conv.out_shape, conv.window);
    tile.weights = to_matrix(conv.filter.depthwise_view(conv.weights));

    // An instruction makes one of each channel's outputs, so those it writes are interleaved.
    dispatch.loop(multiplier, 1).advance_batch(tile.weights);
    advance_output_channels(dispatch);
    tile.out.column_stride *= multiplier;
    tile.epilogue.residual.column_stride *= multiplier;
    for (vnpu_tensor_vector* vector : channel_vectors(tile)) {
        vector->stride *= static_cast<int32_t>(multiplier);
    }

    const WindowCut cut = cut_window(plan.target(), out.shape[0], tap_count(conv.window), channels);
    dispatch.loop(channels, cut.channels)
        .extent(tile.in_channels)
        .extent(tile.out_channels)
        .advance(tile.in.address, vnpu_format_size(conv.in.format))
        .advance_columns(tile.weights);
    advance_output_channels(dispatch);
    loop_over_pixels(dispatch, out.shape[0], cut.pixels);
    dispatch.launch(plan, Kernel::depthwise);
}

// A transposed convolution is an ordinary one, with the filter reversed, over an input that has
// step - 1 zeros between its pixels.
void untranspose(Plan& plan, Convolution& conv) {
    Dims shape = conv.in.shape;
    for (int i = 0; i < VNPU_WINDOW_AXES; ++i) {
        check_limit("an input's spatial extent", shape[1 + i], VNPU_WINDOW_MAX_VALUE);
        shape[1 + i] = std::max<int64_t>((shape[1 + i] - 1) * conv.window[i].step + 1, 0);
    }
    if (shape != conv.in.shape) {
        const View spread = plan.temporary(conv.in.format, shape);
        if (conv.in_zero_point) {
            copy(plan, spread, conv.in_zero_point);
        } else {
            fill(plan, spread, 0);
        }
        View originals = spread;
        for (int i = 0; i < VNPU_WINDOW_AXES; ++i) {
            originals = originals.slice(1 + i, 0, conv.in.shape[1 + i], conv.window[i].step);
        }
        copy(plan, originals, conv.in);
        conv.in = spread;
    }
    for (WindowAxis& axis : conv.window) {
        axis.step = 1;
        axis.pad_before = (axis.taps - 1) * axis.dilation - axis.pad_before;
    }
}

// Computes `count` columns of the output image, from `first`.
void convolve_strip(Plan& plan, Convolution conv, View out, Epilogue epilogue, int64_t first,
                    int64_t count) {
    const Plan::Scope scope(plan);
    out = out.slice(width_axis, first, count);
    conv.out_shape = out.shape;
    conv.window.back().pad_before -= first * conv.window.back().step;
    epilogue.residual = merge_or_stage(
        plan, to_image(epilogue.residual).slice(width_axis, first, count), 0, channel_axis);

    write_pixels(plan, out, [&](const View& pixels) {
        if (conv.filter.method == PackedFilter::Method::depthwise) {
            convolve_depthwise(plan, conv, pixels, epilogue);
            return;
        }
        if (conv.filter.method == PackedFilter::Method::winograd) {
            convolve_winograd(plan, conv, pixels, epilogue);
            return;
        }
        const std::vector<PackedFilter::Piece> pieces = conv.filter.pieces(conv.window);
        sum_pieces(plan, pixels, epilogue, std::ssize(pieces),
                   [&](int64_t piece, const View& to, const Epilogue& how) {
                       convolve_piece(plan, conv, pieces[piece], to, how);
                   });
    });
}

void convolve(Plan& plan, Convolution conv, const View& out, const Epilogue& epilogue) {
    if (conv.filter.is_transposed) {
        untranspose(plan, conv);
    }
    conv.in = with_adjacent_channels(plan, conv.in);
    const int64_t width = out.shape[width_axis];
    const int64_t step =
        conv.filter.method == PackedFilter::Method::winograd ? max_winograd_width : width;
    for (int64_t first = 0; first < width; first += step) {
        convolve_strip(plan, conv, out, epilogue, first, std::min(step, width - first));
    }
}

void check_images(const PackedFilter& filter, const View& in, const View& out) {
    const int rank = filter.spatial_rank + 2;
    const int64_t in_channels = filter.groups * filter.in_channels;
    const int64_t out_channels = filter.groups * filter.out_channels;
    if (in.rank() != rank || out.rank() != rank || in.shape[0] != out.shape[0] ||
        in.shape.back() != in_channels || out.shape.back() != out_channels) {
        invalid(
            "in is {} and out is {}, but the filter maps {} channels to {} over {} spatial axes",
            in.text(), out.text(), in_channels, out_channels, filter.spatial_rank);
    }
}

Window read_filter_window(const vnpu_window& given, const PackedFilter& filter) {
    Window window = read_window(given, filter.spatial_rank);
    for (int i = 0; i < VNPU_WINDOW_AXES; ++i) {
        if (window[i].step != filter.steps[i] || window[i].dilation != filter.dilations[i]) {
            invalid("the filter was packed for other steps or dilations");
        }
        window[i].taps = filter.taps[i];
        window[i].pad_after = 0;
    }
    return window;
}

}  // namespace
}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_convolution(vnpu_stream stream, const vnpu_convolution_desc* desc,
                                vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        const auto filter = read_layout<PackedFilter>(given.filter, "filter");
        const View in = read_input(plan, given.in, "in");
        const View out = read_output(plan, given.out);
        check_images(filter, in, out);
        const Convolution conv{
            filter,
            read_packed_address(plan, *given.filter, filter.size()),
            to_image(in),
            to_image(out).shape,
            read_filter_window(given.window, filter),
            read_vector(plan, given.in_zero_point, 1, "in_zero_point"),
            read_vector(plan, given.filter_zero_point, out.shape.back(), "filter_zero_point")};
        const Epilogue epilogue =
            read_epilogue(plan, given.epilogue,
                          {in, filter.format, conv.in_zero_point, conv.filter_zero_point}, out, 1);
        if (out.count() != 0) {
            convolve(plan, conv, to_image(out), epilogue);
        }
    });
}
