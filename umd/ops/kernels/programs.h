// SPDX-License-Identifier: MIT
// The arguments of the library's kernels, shared by the host and the tiles.
//
// Tile code is slow, so the host plans. It sends a *program*: the descriptors of the first tile of
// the work. A Tiling says how to patch them for every other tile.
#pragma once

#include <stdint.h>

#include <vnpu/hw/isa.h>
#include <vnpu/hw/tensor.h>

namespace vnpu::ops {

// No kernel of the library has static shared memory, so the host can address the scratchpad.
inline constexpr uint64_t scratchpad_address = VNPU_TILE_SHARED_BASE;

struct Patch {
    enum Kind : uint8_t {
        advance_64,   // add value * the loop's index
        advance_32,   // likewise
        last_extent,  // in the loop's last turn, store value in 32 bits
    };

    uint64_t offset : 14;  // of the field in the program
    uint64_t kind : 2;
    int64_t value : 48;
};

// Nested loops, innermost first. A block runs tiles_per_block consecutive turns of the nest.
struct Tiling {
    static constexpr unsigned max_loops = 11;
    static constexpr unsigned max_patches = 96;

    struct Loop {
        uint32_t count;
        uint32_t patch_count;
    };

    uint32_t loop_count;
    uint32_t tiles_per_block;
    Loop loops[max_loops];
    Patch patches[max_patches];
};

template <typename Program>
struct Tiled {
    Program program;
    Tiling tiling;
};

// Where a call's bad data is reported.
struct ErrorSink {
    uint64_t record;  // a vnpu_data_error; 0 if bad data faults
    uint64_t tag;
};

// An instruction that can meet bad data.
template <typename Descriptor>
struct Checked {
    Descriptor descriptor;
    ErrorSink errors;
};

struct RangeProgram {
    vnpu_tensor_row minimum;
    vnpu_tensor_row maximum;
};

// The output transform, and what it takes to sum patches directly instead.
struct WinogradOutput {
    static constexpr unsigned side = 2;  // of a patch

    vnpu_tensor_winograd_out transform;
    vnpu_tensor_conv
        direct;        // gives the first pixel of each patch; the kernel says which, and where
    uint64_t scratch;  // two F32 for each pixel and channel of `redo_step` patches
    uint64_t redo_step;
};

struct WinogradProgram {
    vnpu_tensor_winograd_in input;
    vnpu_tensor_matmul products;
    WinogradOutput output;
};

struct RopeProgram {
    vnpu_tensor_elementwise steps[4];
};

// The kernel fills in every extent that counts keys.
struct AttentionProgram {
    vnpu_tensor_matmul scores;
    vnpu_tensor_elementwise selection;  // left out if it has no condition
    vnpu_tensor_row softmax;
    vnpu_tensor_matmul output;
    uint64_t key_count_address;  // 0 if all keys exist
    uint32_t key_count_format;
    uint32_t keys;
    uint32_t key_step;  // the most keys in one matmul
    uint32_t queries;
    int64_t last_visible_key;  // to the tile's first row
    int64_t causal_step;       // how many more keys each further row sees: 0 or 1
    int64_t key_step_bytes;
    int64_t value_step_bytes;
    vnpu_tensor_matrix partial_output;  // F32 sums between steps
};

struct QuantizationArguments {
    uint64_t ranges;  // `count` pairs of F32: minimum, maximum
    uint64_t count;
    uint64_t scale;
    uint64_t zero_point;
};

// Turns dense I64 tuples into offsets, counted in elements from the table's lowest address.
struct FlattenArguments {
    static constexpr unsigned tuples_per_block = 1024;
    static constexpr int64_t bad_offset = INT64_MAX;

    uint64_t offsets;
    uint64_t tuples;
    uint64_t count;
    uint64_t tuple_size;
    int64_t origin;
    int64_t extents[8];
    int64_t strides[8];
    ErrorSink errors;
};

// One block works on one dense row. A heap sort reaches no new memory, and so would be taken for a
// hang if it ran for long; each launch settles only the next few places, from the last one up.
struct TopKArguments {
    static constexpr uint64_t places_per_launch = 1 << 16;

    uint64_t order;  // output: k I64 positions a row
    uint64_t values;
    uint64_t length;
    uint64_t k;
    uint32_t format;  // F64, I64 or U64
    uint32_t smallest;
    uint64_t settled;  // by earlier launches
};

}  // namespace vnpu::ops
