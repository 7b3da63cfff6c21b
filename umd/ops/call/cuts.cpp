// SPDX-License-Identifier: MIT
#include "ops/call/cuts.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace vnpu::ops {
namespace {

// All in the unit of work, of which a tile does about 100,000 in a microsecond.
constexpr int64_t instruction_overhead = 120'000;
constexpr int64_t min_block_work = 500'000;
constexpr int64_t ample_block_work = 16'000'000;

constexpr int64_t vector_elements = 16;
constexpr int64_t register_rows = 6;  // the datapath computes this many rows of a product at once

// The fewest pieces, `at_least` or more, that give every tile as many blocks as the others.
int64_t balanced(const Target& target, int64_t at_least, int64_t other_pieces) {
    return round_up(at_least, target.tiles / std::gcd(target.tiles, other_pieces));
}

// Divides `extent` into about `pieces` steps of at most `max_step`: multiples, where that fits.
int64_t even_step(int64_t extent, int64_t pieces, int64_t multiple, int64_t max_step) {
    if (max_step >= multiple && max_step < extent) {
        max_step -= max_step % multiple;
    }
    pieces = std::max(pieces, ceil_div(extent, max_step));
    return std::min({round_up(ceil_div(extent, pieces), multiple), max_step, extent});
}

ShapeCut cut_shape(const Target& target, const Dims& shape, int64_t cost, int64_t limit,
                   int innermost) {
    const int last = shape.size() - 1;
    Dims index_work = shape;
    int64_t total = (shape[last] + 16) * cost;
    for (int axis = last - 1; axis >= 0; --axis) {
        index_work[axis] = total;
        total *= shape[axis];
    }
    const int64_t blocks = block_count(target, total);

    int axis = std::max(0, shape.size() - VNPU_TENSOR_MAX_RANK);
    int64_t outer = shape.range(0, axis).product();
    for (; axis < innermost; outer *= shape[axis++]) {
        const int64_t indices = outer * shape[axis];
        if (index_work[axis] <= limit && (indices % blocks == 0 || indices >= 4 * blocks)) {
            break;
        }
    }

    const int64_t max_step = axis == last ? max_row_length(cost, limit) : limit / index_work[axis];
    int64_t pieces = std::max(ceil_div(blocks, outer), ceil_div(shape[axis], max_step));
    if (blocks > 1 && outer < 4 * blocks) {
        pieces = balanced(target, pieces, outer);
    }
    return {axis, even_step(shape[axis], pieces, axis == last ? vector_elements : 1, max_step)};
}

// Estimates how long the busiest tile works.
double product_time(const Target& target, const Product& product, int64_t repeats,
                    const ProductCut& cut) {
    // Each instruction reads its operands anew: an element costs as much as this many products.
    const int64_t a_cost = 8;
    const int64_t b_cost = product.is_packed ? 12 : 40;

    const int64_t columns = round_up(cut.n, vector_elements);
    const int64_t block = instruction_overhead + cut.batch * (product.k + 32) *
                                                     (columns * (cut.m + b_cost) + cut.m * a_cost);
    const int64_t blocks = repeats * ceil_div(product.batch, cut.batch) *
                           ceil_div(product.m, cut.m) * ceil_div(product.n, cut.n);
    // Tiles never run at quite the same speed, so the last block leaves the others idle a while.
    const double idle = blocks > 1 && target.tiles > 1 ? 0.125 : 0;
    return static_cast<double>(block) *
           (static_cast<double>(ceil_div(blocks, target.tiles)) + idle);
}

}  // namespace

int64_t block_count(const Target& target, uint64_t work) {
    const auto tiles = static_cast<uint64_t>(target.tiles);
    if (tiles == 1 || work < tiles * min_block_work) {
        return static_cast<int64_t>(std::clamp<uint64_t>(work / min_block_work, 1, tiles));
    }
    return static_cast<int64_t>(tiles *
                                std::clamp<uint64_t>(work / tiles / ample_block_work, 1, 4));
}

ShapeCut cut_elements(const Target& target, const Dims& shape, int64_t cost, int64_t limit) {
    return cut_shape(target, shape, cost, limit, shape.size() - 1);
}

ShapeCut cut_rows(const Target& target, const Dims& shape, int64_t cost) {
    return cut_shape(target, shape, cost, work_limit, shape.size() - 2);
}

ProductCut cut_product(const Target& target, const Product& product, int64_t repeats) {
    ProductCut best{};
    double best_time = std::numeric_limits<double>::infinity();
    const auto consider = [&](const ProductCut& cut) {
        const double time = product_time(target, product, repeats, cut);
        if (time < best_time) {
            best = cut;
            best_time = time;
        }
    };
    // Tries the fewest pieces that fit, and a few balanced numbers above that.
    const auto for_each_step = [&](int64_t extent, int64_t multiple, int64_t max_step,
                                   int64_t other_pieces, auto&& use) {
        const int64_t step = even_step(extent, 1, multiple, max_step);
        use(step);
        const int64_t pieces = balanced(target, ceil_div(extent, step), other_pieces);
        for (const int64_t more : {pieces, std::max(2 * pieces, target.tiles), 4 * pieces}) {
            use(even_step(extent, more, multiple, max_step));
        }
    };

    const int64_t panels = ceil_div(product.n, VNPU_PANEL_COLUMNS);
    const int64_t panel_work = VNPU_PANEL_COLUMNS * (product.k + 32);
    const int64_t max_batch = work_limit / panel_work / panels / (product.m + 32);
    if (product.allows_batching && product.batch > 1 && max_batch > 1) {
        for_each_step(product.batch, 1, max_batch, repeats, [&](int64_t batch) {
            consider({batch, product.m, product.n});
        });
    }

    const int64_t max_panels = std::min(panels, work_limit / panel_work / (register_rows + 32));
    for (int64_t pieces = ceil_div(panels, max_panels);;) {
        const int64_t step = ceil_div(panels, pieces);
        const int64_t n = std::min(step * VNPU_PANEL_COLUMNS, product.n);
        for_each_step(product.m, register_rows, work_limit / panel_work / step - 32,
                      repeats * product.batch * ceil_div(panels, step), [&](int64_t m) {
                          consider({1, m, n});
                      });
        if (step == 1) {
            return best;
        }
        pieces = balanced(target, pieces + std::max<int64_t>(pieces / 4, 1), 1);
    }
}

WindowCut cut_window(const Target& target, int64_t pixels, int64_t taps, int64_t channels,
                     int64_t extra_pixels) {
    const int64_t overhead = extra_pixels + 4;
    const int64_t blocks = block_count(target, vnpu_work_window(pixels, taps, 0) / 32 * channels);
    const int64_t budget = work_limit / 16 / (taps + 4);  // (pixels + overhead) * (channels + 32)

    // Cutting pixels keeps memory accesses long; channels are cut when there are few pixels.
    const int64_t max_channels =
        std::max(budget / (std::min<int64_t>(pixels, 28) + overhead) - 32, vector_elements);
    const int64_t channel_step =
        even_step(channels, pixels < 4 * blocks ? blocks : 1, vector_elements, max_channels);
    const int64_t channel_pieces = ceil_div(channels, channel_step);

    const int64_t max_pixels = budget / (channel_step + 32) - overhead;
    int64_t pieces = std::max(ceil_div(blocks, channel_pieces), ceil_div(pixels, max_pixels));
    if (blocks > 1) {
        pieces = balanced(target, pieces, channel_pieces);
    }
    return {even_step(pixels, pieces, 1, max_pixels), channel_step};
}

}  // namespace vnpu::ops
