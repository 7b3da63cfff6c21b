// SPDX-License-Identifier: MIT
#include "ops/products/filter.h"

#include <algorithm>

#include "ops/call/arguments.h"
#include "ops/call/cuts.h"
#include "ops/products/winograd.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

// With more outputs for each input channel, a panel of a matrix is full enough to be faster.
constexpr int64_t max_depthwise_multiplier = 16;

Window bare_window(const PackedFilter& filter) {
    return {{{filter.taps[0]}, {filter.taps[1]}, {filter.taps[2]}}};
}

// As [groups, out_channels, depth, height, width, in_channels].
View arrange(const View& filter, int64_t groups, bool is_transposed) {
    if (filter.shape[0] % groups != 0) {
        invalid("filter is {}, whose first axis is not a multiple of {} groups", filter.text(),
                groups);
    }
    const View view = to_image(filter).split(0, groups, filter.shape[0] / groups);
    return is_transposed ? view.move_axis(5, 1).move_axis(2, 5).flip(2).flip(3).flip(4) : view;
}

PackedFilter measure(const View& weights, const Window& window) {
    PackedFilter filter{.groups = weights.shape[0],
                        .in_channels = weights.shape[5],
                        .out_channels = weights.shape[1]};
    for (int i = 0; i < VNPU_WINDOW_AXES; ++i) {
        if (weights.shape[2 + i] == 0) {
            invalid("filter has no taps");
        }
        check_limit("a filter's extent", weights.shape[2 + i], VNPU_WINDOW_MAX_VALUE);
        filter.taps[i] = static_cast<int32_t>(weights.shape[2 + i]);
        filter.steps[i] = static_cast<int32_t>(window[i].step);
        filter.dilations[i] = static_cast<int32_t>(window[i].dilation);
    }
    return filter;
}

void choose_method(PackedFilter& filter, bool must_be_direct) {
    if (!must_be_direct && suits_winograd(filter)) {
        filter.method = PackedFilter::Method::winograd;
    } else if (filter.groups > 1 && filter.in_channels == 1 &&
               filter.out_channels <= max_depthwise_multiplier &&
               tap_count(bare_window(filter)) <= max_window_taps) {
        filter.method = PackedFilter::Method::depthwise;
    }
}

void write_filter(Plan& plan, const PackedFilter& filter, uint64_t address, const View& weights) {
    if (filter.method == PackedFilter::Method::depthwise) {
        const View source = weights.drop(5).move_axis(0, 4);
        copy(plan, View::dense(address, filter.format, source.shape), source);
        return;
    }
    if (filter.method == PackedFilter::Method::winograd) {
        pack_winograd_filter(plan, filter, address, weights.drop(2).drop(0));
        return;
    }
    for (const PackedFilter::Piece& piece : filter.pieces(bare_window(filter))) {
        const Plan::Scope scope(plan);
        View box = weights.slice(5, piece.first_channel, piece.channels);
        for (int i = 0; i < VNPU_WINDOW_AXES; ++i) {
            box = box.slice(2 + i, piece.taps.first_tap[i], piece.taps.window[i].taps);
        }
        pack(plan, piece.matrix, address + piece.offset,
             merge_or_stage(plan, box, 2, 6).move_axis(1, 2));
    }
}

}  // namespace

int64_t PackedFilter::size() const {
    if (method == Method::depthwise) {
        return depthwise_view(0).count() * vnpu_format_size(format);
    }
    if (method == Method::winograd) {
        return winograd_filter_size(*this);
    }
    const Piece last = pieces(bare_window(*this)).back();
    return last.offset + groups * last.matrix.size();
}

std::vector<PackedFilter::Piece> PackedFilter::pieces(const Window& window) const {
    // The work formula counts 4 more channels for each tap.
    const int64_t channel_step = std::clamp<int64_t>(in_channels, 1, max_product_depth - 4);
    const WindowPieces boxes(window, max_product_depth / (channel_step + 4));
    std::vector<Piece> result;
    int64_t offset = 0;
    for (int64_t first = 0; first < std::max<int64_t>(in_channels, 1); first += channel_step) {
        const int64_t channels = std::min(channel_step, in_channels - first);
        for (int64_t i = 0; i < boxes.count(); ++i) {
            const WindowPieces::Piece box = boxes[i];
            const PackedMatrix matrix{format, 0, tap_count(box.window) * channels, out_channels};
            result.push_back({box, first, channels, matrix, offset});
            offset += groups * matrix.size();
        }
    }
    return result;
}

View PackedFilter::depthwise_view(uint64_t address) const {
    return View::dense(address, format, {out_channels, tap_count(bare_window(*this)), groups});
}

}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_pack_filter(vnpu_stream stream, const vnpu_pack_filter_desc* desc,
                                vnpu_packed_weights* packed, vnpu_op_call* call) {
    return run_packing(__func__, stream, packed, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        check_flags(given.flags, VNPU_FILTER_TRANSPOSED | VNPU_FILTER_DIRECT);
        const View source = read_input(plan, given.filter, "filter");
        const int spatial_rank = read_spatial_rank(source, "filter");
        const bool is_transposed = (given.flags & VNPU_FILTER_TRANSPOSED) != 0;
        const View weights = arrange(source, std::max(given.groups, 1u), is_transposed);

        PackedFilter filter = measure(weights, read_window(given.window, spatial_rank));
        filter.format = read_weight_format(plan, given.type, source);
        filter.spatial_rank = spatial_rank;
        filter.is_transposed = is_transposed;
        choose_method(filter, (given.flags & VNPU_FILTER_DIRECT) != 0);
        return pack_weights(plan, packed, filter, [&](uint64_t address) {
            write_filter(plan, filter, address, weights);
        });
    });
}
