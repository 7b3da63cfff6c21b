// SPDX-License-Identifier: MIT
// The layout of a packed convolution filter.
#pragma once

#include "ops/products/packing.h"
#include "ops/spatial/window.h"

namespace vnpu::ops {

struct PackedFilter {
    static constexpr uint64_t tag = 0x3252'544c'4650'4e56;  // "VNPFLTR2"
    static constexpr const char* maker = "vnpu_op_pack_filter";

    enum class Method : uint8_t {
        matrices,   // for each piece, one packed matrix a group
        depthwise,  // a plain [out_channels, taps, groups] tensor
        winograd,   // one packed matrix for each plane, then a plain [taps x in, out] one
    };

    // A box of taps and input channels that is small enough for one instruction.
    struct Piece {
        WindowPieces::Piece taps;
        int64_t first_channel;
        int64_t channels;
        PackedMatrix matrix;
        int64_t offset;  // in bytes
    };

    uint32_t format;
    Method method;
    uint8_t spatial_rank;
    bool is_transposed;  // and so stored with its taps reversed
    int64_t groups;
    int64_t in_channels;   // of one group
    int64_t out_channels;  // of one group
    std::array<int32_t, VNPU_WINDOW_AXES> taps;
    std::array<int32_t, VNPU_WINDOW_AXES> steps;
    std::array<int32_t, VNPU_WINDOW_AXES> dilations;

    int64_t size() const;

    // `window` has the filter's taps.
    std::vector<Piece> pieces(const Window& window) const;

    View depthwise_view(uint64_t address) const;
};

// A filter and what it is applied to.
struct Convolution {
    PackedFilter filter;
    uint64_t weights;
    View in;
    Dims out_shape;
    Window window;
    View in_zero_point;
    View filter_zero_point;
};

}  // namespace vnpu::ops
