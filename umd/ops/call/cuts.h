// SPDX-License-Identifier: MIT
// Choosing the size of a tile of work: under the work limit, and balanced over the device's tiles.
// No cut here divides a reduction, so none changes a result.
#pragma once

#include <vnpu/hw/tensor_work.h>

#include "ops/call/plan.h"

namespace vnpu::ops {

inline constexpr int64_t work_limit = VNPU_TENSOR_WORK_LIMIT;

// The longest reductions that the cuts below can take.
inline constexpr int64_t max_product_depth = 32768;
inline constexpr int64_t max_window_taps = 32768;

inline int64_t max_row_length(int64_t cost, int64_t limit = work_limit) {
    return limit / cost - 16;
}

// How many blocks that much work is worth, before the work limit is considered.
int64_t block_count(const Target& target, uint64_t work);

// A tile has one index of each axis before `axis`, `step` of that one, and all of the later ones.
struct ShapeCut {
    int axis;
    int64_t step;
};

// `cost` is the work of one element.
ShapeCut cut_elements(const Target& target, const Dims& shape, int64_t cost,
                      int64_t limit = work_limit);

// Keeps the last axis whole. The shape has at least two.
ShapeCut cut_rows(const Target& target, const Dims& shape, int64_t cost);

// A batch of m x k by k x n products.
struct Product {
    int64_t batch;
    int64_t m;
    int64_t n;
    int64_t k;
    bool is_packed = true;
    bool allows_batching = true;  // several products in one instruction
};

struct ProductCut {
    int64_t batch;
    int64_t m;
    int64_t n;
};

// `repeats` is how many such batches the dispatch holds.
ProductCut cut_product(const Target& target, const Product& product, int64_t repeats = 1);

struct WindowCut {
    int64_t pixels;
    int64_t channels;
};

// `extra_pixels` is what the work formula adds to those of each instruction.
WindowCut cut_window(const Target& target, int64_t pixels, int64_t taps, int64_t channels,
                     int64_t extra_pixels = 0);

}  // namespace vnpu::ops
