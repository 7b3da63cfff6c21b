// SPDX-License-Identifier: MIT
#include "graph/ir/operations.h"

namespace vnpu::graph {

const OpInfo& info(Op op) {
    static constexpr OpInfo table[] = {
        {"shape", 1, 1, 1, 0, false},
        {"iota", 1, 1, 1, 0b1, true},
        {"reshape", 2, 2, 1, 0b10, true},
        {"squeeze", 2, 2, 1, 0b10, true},
        {"unsqueeze", 2, 2, 1, 0b10, true},
        {"transpose", 1, 1, 1, 0, true},
        {"slice", 3, 5, 1, 0b11110, true},
        {"expand", 2, 2, 1, 0b10, true},
        {"concat", 1, 0, 1, 0, true},
        {"pad", 2, 4, 1, 0b1010, false},
        {"resize", 1, 4, 1, 0b1110, false},
        {"gather", 2, 2, 1, 0, true},
        {"scatter", 3, 3, 1, 0, false},
        {"cast", 1, 1, 1, 0, true},
        {"elementwise", 1, 3, 1, 0, true},
        {"reduce", 2, 2, 1, 0b10, true},
        {"scan", 2, 2, 1, 0b10, false},
        {"softmax", 1, 1, 1, 0, false},
        {"normalize", 1, 3, 1, 0, false},
        {"top_k", 2, 2, 2, 0b10, false},
        {"dynamic_quantize", 1, 1, 3, 0, false},
        {"matmul", 2, product::operand_count, 1, 0, false},
        {"convolution", 2, product::operand_count, 1, 0, false},
        {"pool", 1, 1, 1, 0, false},
        {"attention", 3, 4, 1, 0, false},
        {"rope", 3, 3, 1, 0, false},
        {"pack_matrix", 1, 3, 1, 0, false},
        {"pack_filter", 1, 1, 1, 0, false},
        {"branch", 1, 1, 0, 0b1, false},
        {"loop", 0, 0, 0, 0b11, false},
        {"custom", 0, 0, 0, 0, false},
    };
    static_assert(std::size(table) == op_count);
    return table[static_cast<uint32_t>(op)];
}

}  // namespace vnpu::graph
