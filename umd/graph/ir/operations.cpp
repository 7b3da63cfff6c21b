// SPDX-License-Identifier: MIT
#include "graph/ir/operations.h"

namespace vnpu::graph {

const OpInfo& info(Op op) {
    constexpr uint32_t filter_flags = VNPU_FILTER_TRANSPOSED | VNPU_FILTER_DIRECT;
    constexpr uint32_t resize_flags = VNPU_RESIZE_ANTIALIAS | VNPU_RESIZE_EXCLUDE_OUTSIDE |
                                      resize_not_larger | resize_not_smaller;
    constexpr uint32_t attention_flags = VNPU_ATTENTION_CAUSAL | VNPU_ATTENTION_ZERO_MASKED |
                                         VNPU_ATTENTION_ZERO_NAN | attention_causal_mask;
    static constexpr OpInfo table[] = {
        {"shape", 1, 1, 1, 0, false},
        {"iota", 1, 1, 1, 0b1, true},
        {"reshape", 2, 2, 1, 0b10, true, reshape_allow_zero},
        {"squeeze", 2, 2, 1, 0b10, true},
        {"unsqueeze", 2, 2, 1, 0b10, true},
        {"transpose", 1, 1, 1, 0, true},
        {"slice", 3, 5, 1, 0b11110, true},
        {"expand", 2, 2, 1, 0b10, true},
        {"concat", 1, 0, 1, 0, true},
        {"pad", 2, 4, 1, 0b1010, false},
        {"resize", 1, 4, 1, 0b1110, false, resize_flags},
        {"gather", 2, 2, 1, 0, true},
        {"scatter", 3, 3, 1, 0, false},
        {"cast", 1, 1, 1, 0, true},
        {"elementwise", 1, 3, 1, 0, true},
        {"reduce", 2, 2, 1, 0b10, true, VNPU_REDUCE_LAST_INDEX},
        {"scan", 2, 2, 1, 0b10, false, VNPU_SCAN_EXCLUSIVE | VNPU_SCAN_REVERSE},
        {"softmax", 1, 1, 1, 0, false, VNPU_SOFTMAX_LOG | VNPU_SOFTMAX_ZERO_MASKED},
        {"normalize", 1, 3, 1, 0, false},
        {"top_k", 2, 2, 2, 0b10, false, VNPU_TOP_K_SMALLEST},
        {"dynamic_quantize", 1, 1, 3, 0, false},
        {"matmul", 2, product::operand_count, 1, 0, false},
        {"convolution", 2, product::operand_count, 1, 0, false, filter_flags},
        {"pool", 1, 1, 1, 0, false},
        {"attention", 3, 5, 1, 0, false, attention_flags},
        {"rope", 3, 3, 1, 0, false, VNPU_ROPE_INTERLEAVED},
        {"pack_matrix", 1, 3, 1, 0, false},
        {"pack_filter", 1, 1, 1, 0, false, filter_flags},
        {"branch", 1, 1, 0, 0b1, false},
        {"loop", 0, 0, 0, 0b11, false},
        {"custom", 0, 0, 0, 0, false},
        {"require", 1, 1, 1, 0b1, true},
    };
    static_assert(std::size(table) == op_count);
    return table[static_cast<uint32_t>(op)];
}

}  // namespace vnpu::graph
