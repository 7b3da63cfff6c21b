// SPDX-License-Identifier: MIT
// Kernels that can meet bad data: an index out of range, or an integer divisor of zero.
//
// Blocks race for the record. The winner then looks for the first bad index of the whole call, so
// what it reports does not depend on how the work was divided.
#include "ops/kernels/data_errors.h"
#include "ops/kernels/tiles.h"

using namespace vnpu::kernel;
using namespace vnpu::ops;

namespace {

using Indexed = Checked<vnpu_tensor_indexed>;

template <typename Descriptor>
[[gnu::always_inline]] inline void load_tile(Descriptor& descriptor,
                                             const Tiled<Checked<Descriptor>>& tiled,
                                             uint64_t tile) {
    copy_program(descriptor, tiled.program.descriptor);
    patch_program(&descriptor, tiled.tiling, tile);
}

// Calls on_bad_data(tile, value) for each of this block's tiles that meets some.
template <vnpu_tensor_op operation, typename Descriptor, typename Handler>
[[gnu::always_inline]] inline void try_tiles(const Tiled<Checked<Descriptor>>& tiled,
                                             Handler on_bad_data) {
    const uint64_t count = tiled.tiling.tiles_per_block;
    const uint64_t first = block_index().x * count;
    for (uint64_t tile = first; tile != first + count; ++tile) {
        Attempt<Descriptor> attempt;
        load_tile(attempt.descriptor, tiled, tile);
        if (!try_issue<operation>(attempt)) {
            on_bad_data(tile, attempt.bad_data.value);
        }
    }
}

// Lets a gather fault on the index, so that the message is the same for every bad index.
void fault_on_index(int64_t index, int64_t extent) {
    uint8_t element = 0;
    vnpu_tensor_indexed gather{.size = sizeof(gather)};
    gather.dense = gather.table = {address_of(&element), VNPU_FORMAT_U8};
    gather.index = {address_of(&index), VNPU_FORMAT_I64};
    gather.index_limit = extent;
    issue<VNPU_TENSOR_GATHER>(gather);
}

// `index` is the first bad one of `bad_tile`.
int64_t first_bad_index(const Tiled<Indexed>& tiled, uint64_t bad_tile, int64_t index) {
    uint8_t element = 0;
    for (uint64_t tile = 0; tile < bad_tile; ++tile) {
        Attempt<vnpu_tensor_indexed> attempt;
        vnpu_tensor_indexed& gather = attempt.descriptor;
        load_tile(gather, tiled, tile);
        gather.dense = gather.table = {address_of(&element), VNPU_FORMAT_U8};
        gather.index_stride = 0;
        gather.combine = 0;
        if (!try_issue<VNPU_TENSOR_GATHER>(attempt)) {
            return attempt.bad_data.value;
        }
    }
    return index;
}

[[gnu::noinline]] void report_index(const Tiled<Indexed>& tiled, uint64_t tile, int64_t index) {
    const auto& [descriptor, errors] = tiled.program;
    const auto extent = static_cast<int64_t>(descriptor.index_limit);
    if (errors.record == 0) {
        fault_on_index(index, extent);
    } else if (vnpu_data_error* record = claim_record(errors, VNPU_DATA_ERROR_INDEX)) {
        describe_index(*record, first_bad_index(tiled, tile, index), extent);
    }
}

bool is_in_range(int64_t index, int64_t extent) {
    return index >= -extent && index < extent;
}

[[gnu::noinline]] void report_tuple(const FlattenArguments& arguments, int64_t index,
                                    int64_t extent) {
    if (arguments.errors.record == 0) {
        fault_on_index(index, extent);
    } else if (vnpu_data_error* record = claim_record(arguments.errors, VNPU_DATA_ERROR_INDEX)) {
        const auto* next = reinterpret_cast<const int64_t*>(arguments.tuples);
        uint64_t axis = 0;
        for (; is_in_range(*next, arguments.extents[axis]); ++next) {
            axis = axis + 1 == arguments.tuple_size ? 0 : axis + 1;
        }
        describe_index(*record, *next, arguments.extents[axis]);
    }
}

}  // namespace

VNPU_KERNEL(gather, const Tiled<Indexed>& tiled) {
    try_tiles<VNPU_TENSOR_GATHER>(
        tiled, [&](uint64_t tile, int64_t index) { report_index(tiled, tile, index); });
}

VNPU_KERNEL(scatter, const Tiled<Indexed>& tiled) {
    try_tiles<VNPU_TENSOR_SCATTER>(
        tiled, [&](uint64_t tile, int64_t index) { report_index(tiled, tile, index); });
}

VNPU_KERNEL(integer_division, const Tiled<Checked<vnpu_tensor_elementwise>>& tiled) {
    try_tiles<VNPU_TENSOR_ELEMENTWISE>(tiled, [&](uint64_t, int64_t) {
        if (tiled.program.errors.record == 0) {
            fail("integer division by zero");
        }
        claim_record(tiled.program.errors, VNPU_DATA_ERROR_DIVISION_BY_ZERO);
    });
}

VNPU_KERNEL(flatten_indices, const FlattenArguments& arguments) {
    const uint64_t first = uint64_t{block_index().x} * FlattenArguments::tuples_per_block;
    const uint64_t end = min(first + FlattenArguments::tuples_per_block, arguments.count);
    for (uint64_t tuple = first; tuple < end; ++tuple) {
        const auto* indices =
            reinterpret_cast<const int64_t*>(arguments.tuples) + tuple * arguments.tuple_size;
        int64_t offset = arguments.origin;
        for (uint64_t axis = 0; axis < arguments.tuple_size; ++axis) {
            const int64_t index = indices[axis], extent = arguments.extents[axis];
            if (!is_in_range(index, extent)) {
                report_tuple(arguments, index, extent);
                offset = FlattenArguments::bad_offset;
                break;
            }
            offset += (index < 0 ? index + extent : index) * arguments.strides[axis];
        }
        reinterpret_cast<int64_t*>(arguments.offsets)[tuple] = offset;
    }
}
