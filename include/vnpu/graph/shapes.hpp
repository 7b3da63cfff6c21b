// SPDX-License-Identifier: MIT
// Arithmetic on shapes whose extents may be dynamic.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include <vnpu/graph/model.h>
#include <vnpu/runtime/error.hpp>

namespace vnpu::shapes {

constexpr int64_t dynamic = VNPU_DYNAMIC_DIM;

// No extent or element count is larger, so sums of extents and sizes in bytes cannot overflow.
constexpr int64_t max_elements = int64_t{1} << 40;

// Such as: [1,?,3]
inline std::string describe(std::span<const int64_t> shape) {
    std::string text = "[";
    for (const int64_t extent : shape) {
        text += text.size() > 1 ? "," : "";
        text += extent == dynamic ? "?" : std::to_string(extent);
    }
    return text + "]";
}

// One number an axis: a shape, strides or a list of axes. Planning makes many, so it has no heap.
class Dims {
public:
    Dims() = default;
    Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
    Dims(std::span<const int64_t> values) { append(values); }

    static Dims filled(int64_t size, int64_t value) {
        Dims result;
        while (result.size() < size) {
            result.push_back(value);
        }
        return result;
    }

    static Dims range(int64_t first, int64_t last) {
        Dims result;
        for (int64_t value = first; value < last; ++value) {
            result.push_back(value);
        }
        return result;
    }

    int64_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    int64_t& operator[](int64_t index) { return values_[index]; }
    int64_t operator[](int64_t index) const { return values_[index]; }
    int64_t back() const { return values_[size_ - 1]; }
    int64_t* begin() { return values_.data(); }
    int64_t* end() { return begin() + size_; }
    const int64_t* begin() const { return values_.data(); }
    const int64_t* end() const { return begin() + size_; }

    void push_back(int64_t value) {
        if (size_ == VNPU_MAX_RANK) {
            refuse_rank();
        }
        values_[size_++] = value;
    }

    Dims& append(std::span<const int64_t> values) {
        for (const int64_t value : values) {
            push_back(value);
        }
        return *this;
    }

    Dims part(int64_t first, int64_t last) const {
        return std::span(begin() + first, begin() + last);
    }

    Dims permuted(const Dims& order) const {
        Dims result;
        for (const int64_t axis : order) {
            result.push_back(values_[axis]);
        }
        return result;
    }

    bool contains(int64_t value) const { return std::find(begin(), end(), value) != end(); }

    bool operator==(const Dims& other) const {
        return std::equal(begin(), end(), other.begin(), other.end());
    }

private:
    [[noreturn, gnu::noinline]] static void refuse_rank() {
        throw Error(VNPU_ERROR_UNSUPPORTED,
                    "a tensor has more than " + std::to_string(VNPU_MAX_RANK) + " axes");
    }

    std::array<int64_t, VNPU_MAX_RANK> values_{};
    int64_t size_ = 0;
};

// Such as: float32[1,?,3]
inline std::string describe(vnpu_data_type type, const Dims& shape) {
    return vnpu_data_type_name(type) + describe(shape);
}

// `dynamic` if an extent is. Throws past max_elements.
[[gnu::noinline]] inline int64_t element_count(const Dims& shape) {
    // Zero extents are left out of the product, because strides are products of the others.
    int64_t product = 1;
    for (const int64_t extent : shape) {
        if (extent < dynamic) {
            throw Error(VNPU_ERROR_INVALID_ARGUMENT,
                        "the shape " + describe(shape) + " has a negative extent");
        }
        if (extent > 0 &&
            (__builtin_mul_overflow(product, extent, &product) || product > max_elements)) {
            throw Error(VNPU_ERROR_LIMIT_EXCEEDED,
                        "the shape " + describe(shape) + " is past the limit of 2^40 elements");
        }
    }
    if (shape.contains(0)) {
        return 0;
    }
    return shape.contains(dynamic) ? dynamic : product;
}

// Whether two extents may turn out to be equal.
inline bool may_equal(int64_t a, int64_t b) {
    return a == b || a == dynamic || b == dynamic;
}

inline bool may_be_same(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), may_equal);
}

inline void check_broadcasts_to(const Dims& from, const Dims& to, const char* what) {
    bool fits = from.size() <= to.size();
    for (int64_t axis = 0; fits && axis < from.size(); ++axis) {
        fits = from[axis] == 1 || may_equal(from[axis], to[to.size() - from.size() + axis]);
    }
    if (!fits) {
        throw Error(VNPU_ERROR_INVALID_ARGUMENT,
                    std::string("the ") + what + " is " + describe(from) +
                        ", which does not broadcast to " + describe(to));
    }
}

// Counts a negative axis from the end. Throws if it is out of range.
inline int64_t normalize_axis(int64_t axis, int64_t rank) {
    if (axis < -rank || axis >= rank) {
        throw Error(VNPU_ERROR_INVALID_ARGUMENT, "axis " + std::to_string(axis) +
                                                     " is out of range for a tensor of " +
                                                     std::to_string(rank) + " axes");
    }
    return axis < 0 ? axis + rank : axis;
}

// Checks the rank, type and extents of a caller's tensor.
inline Dims extents_of(const vnpu_tensor& tensor) {
    const auto refuse = [](const std::string& fault) {
        throw Error(VNPU_ERROR_INVALID_ARGUMENT, "the tensor has " + fault);
    };
    if (tensor.rank > VNPU_MAX_RANK) {
        refuse(std::to_string(tensor.rank) + " axes, but the limit is " +
               std::to_string(VNPU_MAX_RANK));
    }
    if (vnpu_data_type_size(tensor.type) == 0) {
        refuse("the unknown type " + std::to_string(tensor.type));
    }
    return std::span(tensor.shape, tensor.rank);
}

// Likewise for one that has elements.
inline Dims shape_of(const vnpu_tensor& tensor) {
    const Dims shape = extents_of(tensor);
    if (shape.contains(dynamic)) {
        throw Error(VNPU_ERROR_INVALID_ARGUMENT, "the tensor has a negative extent");
    }
    if (element_count(shape) > 0 && !tensor.data) {
        throw Error(VNPU_ERROR_INVALID_ARGUMENT, "the tensor's data is null");
    }
    return shape;
}

// Whether a checked tensor is row-major, without gaps.
inline bool is_dense(const vnpu_tensor& tensor) {
    int64_t stride = 1;
    for (uint32_t axis = tensor.rank; axis-- > 0; stride *= tensor.shape[axis]) {
        if (tensor.shape[axis] > 1 && tensor.strides[axis] != stride) {
            return std::count(tensor.shape, tensor.shape + tensor.rank, 0) > 0;
        }
    }
    return true;
}

}  // namespace vnpu::shapes
