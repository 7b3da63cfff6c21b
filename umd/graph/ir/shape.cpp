// SPDX-License-Identifier: MIT
#include "graph/ir/shape.h"

#include "graph/support/error.h"

namespace vnpu::graph {

Dims Dims::filled(int64_t size, int64_t value) {
    Dims result;
    while (result.size() < size) {
        result.push_back(value);
    }
    return result;
}

Dims Dims::range(int64_t first, int64_t last) {
    Dims result;
    for (int64_t value = first; value < last; ++value) {
        result.push_back(value);
    }
    return result;
}

Dims Dims::permuted(const Dims& order) const {
    Dims result;
    for (const int64_t axis : order) {
        result.push_back(values_[axis]);
    }
    return result;
}

void Dims::refuse_rank() {
    unsupported("a tensor has more than {} axes", VNPU_MAX_RANK);
}

int64_t element_count(const Dims& shape) {
    // Zero extents are left out of the product, because strides are products of the others.
    int64_t product = 1;
    for (const int64_t extent : shape) {
        if (extent < dynamic) {
            invalid("the shape {} has a negative extent", describe(shape));
        }
        if (extent > 0 &&
            (__builtin_mul_overflow(product, extent, &product) || product > max_elements)) {
            fail(VNPU_ERROR_LIMIT_EXCEEDED, "the shape {} is past the limit of 2^40 elements",
                 describe(shape));
        }
    }
    if (shape.contains(0)) {
        return 0;
    }
    return shape.contains(dynamic) ? dynamic : product;
}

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

void check_broadcasts_to(const Dims& from, const Dims& to, const char* what) {
    bool fits = from.size() <= to.size();
    for (int64_t axis = 0; fits && axis < from.size(); ++axis) {
        fits = from[axis] == 1 || may_equal(from[axis], to[to.size() - from.size() + axis]);
    }
    if (!fits) {
        invalid("the {} is {}, which does not broadcast to {}", what, describe(from), describe(to));
    }
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
    if (axis < -rank || axis >= rank) {
        invalid("axis {} is out of range for a tensor of {} axes", axis, rank);
    }
    return axis < 0 ? axis + rank : axis;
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

Dims shape_of(const vnpu_tensor& tensor) {
    if (tensor.rank > VNPU_MAX_RANK) {
        invalid("the tensor has {} axes, but the limit is {}", tensor.rank, VNPU_MAX_RANK);
    }
    if (vnpu_data_type_size(tensor.type) == 0) {
        invalid("the tensor has the unknown type {}", static_cast<int>(tensor.type));
    }
    const Dims shape = std::span(tensor.shape, tensor.rank);
    if (shape.contains(dynamic)) {
        invalid("the tensor has a negative extent");
    }
    if (element_count(shape) > 0 && !tensor.data) {
        invalid("the tensor's data is null");
    }
    return shape;
}

bool is_dense(const vnpu_tensor& tensor) {
    const Dims shape = std::span(tensor.shape, tensor.rank);
    const Dims strides = dense_strides(shape);
    for (int64_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] > 1 && tensor.strides[axis] != strides[axis]) {
            return shape.contains(0);
        }
    }
    return true;
}

std::string describe(std::span<const int64_t> shape) {
    std::string text = "[";
    for (const int64_t extent : shape) {
        text += text.size() > 1 ? "," : "";
        text += extent == dynamic ? "?" : std::to_string(extent);
    }
    return text + "]";
}

std::string describe(DataType type, const Dims& shape) {
    return vnpu_data_type_name(type) + describe(shape);
}

}  // namespace vnpu::graph
