// SPDX-License-Identifier: MIT
// Attention for a few heads and queries at a time, with their scores in the scratchpad.
#include "ops/kernels/tiles.h"

using namespace vnpu::kernel;
using namespace vnpu::ops;

namespace {

// Keys that no row of the tile can see are left out of every instruction.
uint32_t select_keys(AttentionProgram& tile) {
    int64_t keys = tile.keys;
    int64_t last_visible = tile.last_visible_key;
    if (tile.key_count_address != 0) {
        const int64_t key_count = tile.key_count_format == VNPU_FORMAT_I64
                                      ? *reinterpret_cast<const int64_t*>(tile.key_count_address)
                                      : *reinterpret_cast<const int32_t*>(tile.key_count_address);
        VNPU_ASSERT(key_count >= 0 && key_count <= keys);
        keys = key_count;
        last_visible += key_count - tile.queries;
    }
    if ((tile.softmax.flags & VNPU_ROW_CAUSAL) == 0) {
        return keys;
    }

    // One masked key stays, so that the softmax still decides what a fully masked row gives.
    const int64_t rows = tile.scores.m;
    const int64_t visible = last_visible + (rows - 1) * tile.causal_step + 1;
    tile.softmax.causal_offset =
        static_cast<int32_t>(visible > 0 ? min(last_visible, keys) : -rows);
    return min(keys, max<int64_t>(visible, 1));
}

void compute_scores(AttentionProgram& tile, uint32_t keys) {
    for (uint32_t done = 0; done < keys; done += tile.key_step) {
        tile.scores.n = min(tile.key_step, keys - done);
        issue<VNPU_TENSOR_MATMUL>(tile.scores);
        tile.scores.b.address += tile.key_step_bytes;
        tile.scores.out.address += tile.key_step * sizeof(float);
    }
}

void weigh_values(AttentionProgram& tile, uint32_t keys) {
    vnpu_tensor_matmul& step = tile.output;
    if (keys > tile.key_step) {
        const vnpu_tensor_matrix out = step.out;
        step.out = tile.partial_output;
        step.k = tile.key_step;
        for (; keys > tile.key_step; keys -= tile.key_step) {
            issue<VNPU_TENSOR_MATMUL>(step);
            step.epilogue.residual = tile.partial_output;
            step.a.address += tile.key_step * sizeof(float);
            step.b.address += tile.value_step_bytes;
        }
        step.out = out;
    }
    step.k = keys;
    issue<VNPU_TENSOR_MATMUL>(step);
}

}  // namespace

VNPU_KERNEL(attention, const Tiled<AttentionProgram>& tiled) {
    for_each_tile(tiled, [](AttentionProgram& tile) {
        const uint32_t keys = select_keys(tile);
        compute_scores(tile, keys);
        tile.softmax.shape.extent[2] = keys;
        if (tile.selection.a.address != 0) {
            tile.selection.shape = tile.softmax.shape;
            issue<VNPU_TENSOR_ELEMENTWISE>(tile.selection);
        }
        issue<VNPU_TENSOR_ROW>(tile.softmax);
        weigh_values(tile, keys);
    });
}
