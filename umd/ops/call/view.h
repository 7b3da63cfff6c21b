// SPDX-License-Identifier: MIT
// Strided views of device memory, and the ways to rearrange one without moving data.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include <vnpu/hw/tensor.h>
#include <vnpu/ops/data_type.h>

namespace vnpu::ops {

inline int64_t ceil_div(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

inline int64_t round_up(int64_t value, int64_t multiple) {
    return ceil_div(value, multiple) * multiple;
}

// A public type's number is its hardware format.
inline const vnpu_element_type& traits_of(uint32_t format) {
    return *vnpu_data_type_traits(static_cast<vnpu_data_type>(format));
}

inline const char* format_name(uint32_t format) {
    return traits_of(format).name;
}

inline bool is_float(uint32_t format) {
    return traits_of(format).kind == VNPU_ELEMENT_FLOAT;
}

// The floats that the device computes with in F32.
inline bool is_narrow_float(uint32_t format) {
    const vnpu_element_type& type = traits_of(format);
    return type.kind == VNPU_ELEMENT_FLOAT && type.size <= 4 &&
           (type.flags & VNPU_ELEMENT_STORAGE_ONLY) == 0;
}

inline bool is_integer(uint32_t format) {
    const uint32_t kind = traits_of(format).kind;
    return kind == VNPU_ELEMENT_SIGNED || kind == VNPU_ELEMENT_UNSIGNED;
}

inline bool is_byte_integer(uint32_t format) {
    return is_integer(format) && traits_of(format).size == 1;
}

// The format that the device computes in, given inputs of `format`.
uint32_t arithmetic_format(uint32_t format);

// Likewise, for a function without an integer form.
inline uint32_t float_arithmetic_format(uint32_t format) {
    return format == VNPU_FORMAT_F64 ? VNPU_FORMAT_F64 : VNPU_FORMAT_F32;
}

// One number for each axis. There is room for the axes that planning adds to a tensor's.
class Dims {
public:
    static constexpr int capacity = 10;

    Dims() = default;
    Dims(std::initializer_list<int64_t> values);

    int size() const { return size_; }
    int64_t& operator[](int axis) { return values_[axis]; }
    int64_t operator[](int axis) const { return values_[axis]; }
    int64_t back() const { return values_[size_ - 1]; }
    const int64_t* begin() const { return values_.data(); }
    const int64_t* end() const { return values_.data() + size_; }
    bool operator==(const Dims& other) const;

    void push_back(int64_t value) { values_.at(size_++) = value; }
    void insert(int axis, int64_t value);
    void erase(int axis);

    int64_t product() const;
    Dims range(int first, int last) const;
    Dims with(int axis, int64_t value) const;
    Dims operator+(const Dims& tail) const;
    std::string text() const;

private:
    std::array<int64_t, capacity> values_{};
    int size_ = 0;
};

// An optional operand that is absent has no format. Rearranging it gives another absent view.
struct View {
    uint64_t address = 0;
    uint32_t format = VNPU_FORMAT_NONE;
    Dims shape;
    Dims strides;

    static View dense(uint64_t address, uint32_t format, const Dims& shape);

    explicit operator bool() const { return format != VNPU_FORMAT_NONE; }
    int rank() const { return shape.size(); }
    int64_t count() const { return shape.product(); }
    int64_t stride(int axis) const { return *this ? strides[axis] : 0; }
    int64_t byte_stride(int axis) const { return stride(axis) * vnpu_format_size(format); }
    std::string text() const;

    View slice(int axis, int64_t first, int64_t extent, int64_t step = 1) const;
    View flip(int axis) const;
    View move_axis(int from, int to) const;
    View repeat(int axis, int64_t extent = 1) const;  // adds an axis of stride 0
    View drop(int axis) const;                        // keeps its first element
    View split(int axis, int64_t outer, int64_t inner) const;
    View without_repeats() const;  // each axis of stride 0 gets extent 1

    // Axes [first, last) as one, if a single stride can walk them.
    std::optional<View> merge(int first, int last) const;

    bool broadcasts_to(const Dims& target) const;
    View broadcast(const Dims& target) const;
};

// Rewrites views of one shape with as few axes as they all allow, and at least one. The last
// `fixed` axes are left alone. Row-major order is kept.
void merge_axes(std::initializer_list<View*> views, int fixed = 0);

// Likewise, after ordering the axes so that the first view is walked in memory order.
void sort_and_merge_axes(std::initializer_list<View*> views, int fixed = 0);

// These describe absent views too.
vnpu_tensor_vector to_vector(const View& view);
vnpu_tensor_matrix to_matrix(const View& view);  // from the last two or three axes

void check_element_count(const Dims& shape, const char* name);

}  // namespace vnpu::ops
