// SPDX-License-Identifier: MIT
#include "ops/call/view.h"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include <vnpu/hw/tensor_work.h>

#include "ops/call/errors.h"

namespace vnpu::ops {

uint32_t arithmetic_format(uint32_t format) {
    if (is_float(format)) {
        return float_arithmetic_format(format);
    }
    return format == VNPU_FORMAT_U64 ? VNPU_FORMAT_U64 : VNPU_FORMAT_I64;
}

Dims::Dims(std::initializer_list<int64_t> values) {
    for (const int64_t value : values) {
        push_back(value);
    }
}

bool Dims::operator==(const Dims& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
}

void Dims::insert(int axis, int64_t value) {
    push_back(value);
    for (int i = size_ - 1; i > axis; --i) {
        std::swap(values_[i], values_[i - 1]);
    }
}

void Dims::erase(int axis) {
    --size_;
    for (int i = axis; i < size_; ++i) {
        values_[i] = values_[i + 1];
    }
}

int64_t Dims::product() const {
    int64_t result = 1;
    for (const int64_t value : *this) {
        result *= value;
    }
    return result;
}

Dims Dims::range(int first, int last) const {
    Dims result;
    for (int axis = first; axis < last; ++axis) {
        result.push_back(values_[axis]);
    }
    return result;
}

Dims Dims::with(int axis, int64_t value) const {
    Dims result = *this;
    result[axis] = value;
    return result;
}

Dims Dims::operator+(const Dims& tail) const {
    Dims result = *this;
    for (const int64_t value : tail) {
        result.push_back(value);
    }
    return result;
}

std::string Dims::text() const {
    std::string result = "[";
    for (int axis = 0; axis < size_; ++axis) {
        result += fmt::format("{}{}", axis == 0 ? "" : ",", values_[axis]);
    }
    return result + "]";
}

View View::dense(uint64_t address, uint32_t format, const Dims& shape) {
    View view{address, format, shape, shape};
    int64_t stride = 1;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
        view.strides[axis] = stride;
        stride *= std::max<int64_t>(shape[axis], 1);
    }
    return view;
}

std::string View::text() const {
    return format_name(format) + shape.text();
}

View View::slice(int axis, int64_t first, int64_t extent, int64_t step) const {
    View view = *this;
    if (view) {
        view.address += first * byte_stride(axis);
        view.shape[axis] = extent;
        view.strides[axis] *= step;
    }
    return view;
}

View View::flip(int axis) const {
    return slice(axis, std::max<int64_t>(shape[axis] - 1, 0), shape[axis], -1);
}

View View::move_axis(int from, int to) const {
    View view = drop(from);
    if (view) {
        view.shape.insert(to, shape[from]);
        view.strides.insert(to, strides[from]);
    }
    return view;
}

View View::repeat(int axis, int64_t extent) const {
    View view = *this;
    if (view) {
        view.shape.insert(axis, extent);
        view.strides.insert(axis, 0);
    }
    return view;
}

View View::drop(int axis) const {
    View view = *this;
    if (view) {
        view.shape.erase(axis);
        view.strides.erase(axis);
    }
    return view;
}

View View::split(int axis, int64_t outer, int64_t inner) const {
    View view = *this;
    if (view) {
        view.shape[axis] = inner;
        view.shape.insert(axis, outer);
        view.strides.insert(axis, strides[axis] * inner);
    }
    return view;
}

View View::without_repeats() const {
    View view = *this;
    for (int axis = 0; axis < rank(); ++axis) {
        if (strides[axis] == 0) {
            view.shape[axis] = std::min<int64_t>(shape[axis], 1);
        }
    }
    return view;
}

std::optional<View> View::merge(int first, int last) const {
    if (!*this) {
        return *this;
    }
    const bool is_empty = count() == 0;
    View view = *this;
    int64_t extent = 1, stride = 1;
    for (int axis = last - 1; axis >= first; --axis) {
        if (extent == 1 && shape[axis] != 1) {
            stride = strides[axis];
        } else if (shape[axis] != 1 && strides[axis] != stride * extent && !is_empty) {
            return std::nullopt;
        }
        extent *= shape[axis];
        view.shape.erase(axis);
        view.strides.erase(axis);
    }
    view.shape.insert(first, extent);
    view.strides.insert(first, stride);
    return view;
}

bool View::broadcasts_to(const Dims& target) const {
    const int added = target.size() - rank();
    for (int axis = 0; added >= 0 && axis < rank(); ++axis) {
        if (shape[axis] != 1 && shape[axis] != target[axis + added]) {
            return false;
        }
    }
    return added >= 0;
}

View View::broadcast(const Dims& target) const {
    if (!*this) {
        return *this;
    }
    View view{address, format, target, target};
    const int added = target.size() - rank();
    for (int axis = 0; axis < target.size(); ++axis) {
        view.strides[axis] = axis < added || shape[axis - added] == 1 ? 0 : strides[axis - added];
    }
    return view;
}

void merge_axes(std::initializer_list<View*> views, int fixed) {
    const View& first = **views.begin();
    const auto for_all = [&](auto&& change) {
        for (View* view : views) {
            if (*view) {
                change(*view);
            }
        }
    };

    for (int axis = first.rank() - fixed - 1; axis >= 0; --axis) {
        const int64_t extent = first.shape[axis];
        bool joins_next = axis + 1 < first.rank() - fixed;
        for_all([&](const View& view) {
            joins_next =
                joins_next && view.strides[axis] == view.strides[axis + 1] * view.shape[axis + 1];
        });
        if (extent == 1 || joins_next) {
            for_all([&](View& view) {
                view.shape.erase(axis);
                view.strides.erase(axis);
                if (extent != 1) {
                    view.shape[axis] *= extent;
                }
            });
        }
    }
    if (first.rank() == fixed) {
        for_all([](View& view) { view = view.repeat(0); });
    }
}

void sort_and_merge_axes(std::initializer_list<View*> views, int fixed) {
    const View& first = **views.begin();
    for (int next = 1; next < first.rank() - fixed; ++next) {
        for (int axis = next;
             axis > 0 && std::abs(first.strides[axis]) > std::abs(first.strides[axis - 1]);
             --axis) {
            for (View* view : views) {
                std::swap(view->shape[axis], view->shape[axis - 1]);
                std::swap(view->strides[axis], view->strides[axis - 1]);
            }
        }
    }
    merge_axes(views, fixed);
}

vnpu_tensor_vector to_vector(const View& view) {
    return {view.address, view.format, static_cast<int32_t>(view.stride(0))};
}

vnpu_tensor_matrix to_matrix(const View& view) {
    if (!view) {
        return {};
    }
    const int last = view.rank() - 1;
    return {.address = view.address,
            .format = view.format,
            .batch_stride = last >= 2 ? view.strides[last - 2] : 0,
            .row_stride = view.strides[last - 1],
            // Any stride serves a single column, and 1 takes the datapath's fast paths.
            .column_stride = view.shape[last] == 1 ? 1 : view.strides[last]};
}

void check_element_count(const Dims& shape, const char* name) {
    constexpr uint64_t max_elements = 1ull << 40;
    uint64_t count = 1;
    for (const int64_t extent : shape) {
        if (extent < 0) {
            invalid("{} has a negative extent: {}", name, shape.text());
        }
        count = vnpu_work_product(count, std::max<int64_t>(extent, 1));
    }
    if (count > max_elements) {
        throw Error(VNPU_ERROR_LIMIT_EXCEEDED,
                    fmt::format("{} is {}, but the limit is 2^40 elements", name, shape.text()));
    }
}

}  // namespace vnpu::ops
