// SPDX-License-Identifier: MIT
#include "graph/plan/tensor.h"

#include "graph/support/error.h"

namespace vnpu::graph {

Tensor Tensor::permuted(const Dims& order) const {
    return {{type, shape.permuted(order)}, on_device, memory, strides.permuted(order)};
}

Tensor Tensor::broadcast_to(const Dims& extents) const {
    return {{type, extents}, true, memory, broadcast_strides(shape, strides, extents.size())};
}

Dims Tensor::memory_order() const {
    // An axis that repeats or has one element says nothing, and stays where it is.
    const auto is_placed = [this](int64_t axis) { return shape[axis] > 1 && strides[axis] != 0; };
    Dims placed;
    for (int64_t axis = 0; axis < rank(); ++axis) {
        if (is_placed(axis)) {
            placed.push_back(axis);
        }
    }
    std::sort(placed.begin(), placed.end(), [this](int64_t a, int64_t b) {
        return std::pair(std::abs(strides[b]), a) < std::pair(std::abs(strides[a]), b);
    });
    Dims order;
    for (int64_t axis = 0, next = 0; axis < rank(); ++axis) {
        order.push_back(is_placed(axis) ? placed[next++] : axis);
    }
    return order;
}

vnpu_tensor Tensor::descriptor() const {
    if (packed) {
        invalid("packed weights are used as an ordinary tensor");
    }
    vnpu_tensor result{reinterpret_cast<void*>(memory.address), type,
                       static_cast<uint32_t>(rank())};
    std::copy(shape.begin(), shape.end(), result.shape);
    std::copy(strides.begin(), strides.end(), result.strides);
    return result;
}

}  // namespace vnpu::graph
