// SPDX-License-Identifier: MIT
// Matrices in the packed formats, and what vnpu_packed_weights records of them.
#pragma once

#include <cstring>
#include <functional>

#include <vnpu/ops/matmul.h>

#include "ops/call/errors.h"
#include "ops/call/plan.h"

namespace vnpu::ops {

// The layout of consecutive packed k x n matrices.
struct PackedMatrix {
    static constexpr uint64_t tag = 0x3158'5254'4d50'4e56;  // "VNPMTRX1"
    static constexpr const char* maker = "vnpu_op_pack_matrix";

    uint32_t format;      // plain; F32 for 4-bit weights
    uint32_t block_size;  // of 4-bit weights, otherwise 0
    int64_t k;
    int64_t n;

    int64_t size() const;  // of one matrix
    vnpu_tensor_matrix at(uint64_t address, int64_t first_row = 0) const;
};

// `in` is [batch, k, n]. 4-bit weights have a batch of 1 and half as many rows.
void pack(Plan& plan, const PackedMatrix& layout, uint64_t address, const View& in,
          const View& scales = {}, const View& zero_points = {});

// The format to pack `source` in, if the caller asked for `type`.
uint32_t read_weight_format(const Plan& plan, vnpu_data_type type, const View& source);

uint64_t read_packed_address(const Plan& plan, const vnpu_packed_weights& packed, int64_t size);

template <typename Layout>
Layout read_layout(const vnpu_packed_weights* packed, const char* name) {
    if (packed == nullptr || packed->layout[0] != Layout::tag) {
        invalid("{} was not made by {}", name, Layout::maker);
    }
    Layout layout;
    std::memcpy(static_cast<void*>(&layout), &packed->layout[1], sizeof(layout));
    return layout;
}

// Has `write` plan the packing, and returns what the caller's structure becomes.
template <typename Layout>
vnpu_packed_weights pack_weights(Plan& plan, const vnpu_packed_weights* packed,
                                 const Layout& layout,
                                 const std::function<void(uint64_t address)>& write) {
    static_assert(sizeof(Layout) <= sizeof(packed->layout) - sizeof(Layout::tag));
    write(read_packed_address(plan, *packed, layout.size()));
    // Never empty, because a null `data` asks for the size alone.
    vnpu_packed_weights result{packed->data, std::max<uint64_t>(layout.size(), 64), {Layout::tag}};
    std::memcpy(&result.layout[1], &layout, sizeof(layout));
    return result;
}

// As run_operator, for the operators that fill in `packed`.
vnpu_status run_packing(const char* name, vnpu_stream stream, vnpu_packed_weights* packed,
                        vnpu_op_call* call,
                        const std::function<vnpu_packed_weights(Plan&)>& describe) noexcept;

}  // namespace vnpu::ops
