// SPDX-License-Identifier: MIT
// Element types and shapes.
#pragma once

#include <vnpu/graph/model.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>

namespace vnpu::graph {

using DataType = vnpu_data_type;

inline bool is_float(DataType type) {
    return type >= VNPU_TYPE_F32 && type <= VNPU_TYPE_F64;
}
inline bool is_byte(DataType type) {
    return type == VNPU_TYPE_I8 || type == VNPU_TYPE_U8;
}
inline bool is_half(DataType type) {
    return type == VNPU_TYPE_F16 || type == VNPU_TYPE_BF16;
}
// The types that the datapath computes with at full speed, in F32.
inline bool is_narrow_float(DataType type) {
    return is_float(type) && type != VNPU_TYPE_F64;
}

constexpr int64_t dynamic = VNPU_DYNAMIC_DIM;

// No extent or element count is larger, so sums of extents and sizes in bytes cannot overflow.
constexpr int64_t max_elements = int64_t{1} << 40;

// One number an axis: a shape, strides or a list of axes. Planning makes many, so it has no heap.
class Dims {
public:
    Dims() = default;
    Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
    Dims(std::span<const int64_t> values) { append(values); }

    static Dims filled(int64_t size, int64_t value);
    static Dims range(int64_t first, int64_t last);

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
    Dims permuted(const Dims& order) const;
    bool contains(int64_t value) const { return std::find(begin(), end(), value) != end(); }

    bool operator==(const Dims& other) const {
        return std::equal(begin(), end(), other.begin(), other.end());
    }

private:
    [[noreturn]] static void refuse_rank();

    std::array<int64_t, VNPU_MAX_RANK> values_{};
    int64_t size_ = 0;
};

// `dynamic` if an extent is. Throws past max_elements.
int64_t element_count(const Dims& shape);

// Whether two extents may turn out to be equal.
inline bool may_equal(int64_t a, int64_t b) {
    return a == b || a == dynamic || b == dynamic;
}

Dims broadcast(const Dims& a, const Dims& b);
void check_broadcasts_to(const Dims& from, const Dims& to, const char* what);

// Counts a negative axis from the end. Throws if it is out of range.
int64_t normalize_axis(int64_t axis, int64_t rank);
// Likewise for distinct axes; bit i of the result stands for axis i.
uint32_t axis_mask(std::span<const int64_t> axes, int64_t rank);

// `order` lists the axes from outermost to innermost in memory.
Dims dense_strides(const Dims& shape, const Dims& order);
Dims dense_strides(const Dims& shape);

// Checks a caller's tensor, and returns its shape.
Dims shape_of(const vnpu_tensor& tensor);
bool is_dense(const vnpu_tensor& tensor);

std::string describe(std::span<const int64_t> shape);    // [1,?,3]
std::string describe(DataType type, const Dims& shape);  // float32[1,?,3]

}  // namespace vnpu::graph
