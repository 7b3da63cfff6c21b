// SPDX-License-Identifier: MIT
// A value as one plan sees it: with actual extents, and a place on the CPU, the device or both.
#pragma once

#include "graph/ir/graph.h"

namespace vnpu::graph {

// Device memory. It returns to where it came from when the last owner lets go.
struct Memory {
    uintptr_t address = 0;
    std::shared_ptr<const void> owner;  // null if it outlives the plan
};

struct Tensor : Facts {
    uint64_t size_bytes() const { return element_count(shape) * vnpu_data_type_size(type); }

    // The same elements with their axes in another order.
    Tensor permuted(const Dims& order) const;

    Tensor broadcast_to(const Dims& extents) const;

    // The axes from outermost to innermost in memory.
    Dims memory_order() const;

    vnpu_tensor descriptor() const;

    bool on_device = false;
    Memory memory;  // the address is that of the element whose indices are all zero
    Dims strides;
    std::shared_ptr<const vnpu_packed_weights> packed;  // then there are no strides
    const Blob* stored = nullptr;                       // the source of one not yet uploaded
    bool is_whole_state = false;  // in the state's own memory, which a run may write
};

}  // namespace vnpu::graph
