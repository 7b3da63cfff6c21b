// SPDX-License-Identifier: MIT
#include "graph/ir/shape.h"

#include "graph/support/error.h"

namespace vnpu::graph {

Dims broadcast(const Dims& a, const Dims& b) {
    Dims result = a.size() >= b.size() ? a : b;
    const Dims& shorter = a.size() >= b.size() ? b : a;
    for (int64_t axis = 0; axis < shorter.size(); ++axis) {
        int64_t& extent = result[result.size() - shorter.size() + axis];
        const int64_t other = shorter[axis];
        if (other == 1) {
            continue;
        }
        if (extent == 1 || extent == dynamic) {
            extent = other;
        } else if (!may_equal(extent, other)) {
            invalid("the shapes {} and {} do not broadcast", describe(a), describe(b));
        }
    }
    return result;
}

uint32_t axis_mask(std::span<const int64_t> axes, int64_t rank) {
    uint32_t mask = 0;
    for (const int64_t axis : axes) {
        const uint32_t bit = 1U << normalize_axis(axis, rank);
        if (mask & bit) {
            invalid("axis {} is named twice", axis);
        }
        mask |= bit;
    }
    return mask;
}

Dims normalize_axes(Dims axes, int64_t rank) {
    axis_mask(axes, rank);
    for (int64_t& axis : axes) {
        axis = normalize_axis(axis, rank);
    }
    return axes;
}

Dims dense_strides(const Dims& shape, const Dims& order) {
    Dims strides = shape;
    int64_t stride = 1;
    for (int64_t position = order.size() - 1; position >= 0; --position) {
        strides[order[position]] = stride;
        stride *= std::max<int64_t>(shape[order[position]], 1);
    }
    return strides;
}

Dims dense_strides(const Dims& shape) {
    return dense_strides(shape, Dims::range(0, shape.size()));
}

Dims broadcast_strides(const Dims& shape, const Dims& strides, int64_t rank) {
    Dims result = Dims::filled(rank - shape.size(), 0);
    for (int64_t axis = 0; axis < shape.size(); ++axis) {
        result.push_back(shape[axis] == 1 ? 0 : strides[axis]);
    }
    return result;
}

int64_t locate(int64_t index, const Dims& shape, const Dims& strides) {
    int64_t offset = 0;
    for (int64_t axis = shape.size() - 1; axis >= 0; --axis) {
        offset += index % shape[axis] * strides[axis];
        index /= shape[axis];
    }
    return offset;
}

}  // namespace vnpu::graph
