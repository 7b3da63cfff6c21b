// SPDX-License-Identifier: MIT
// Dense tensors in the caller's memory.
#pragma once

#include <vnpu/graph/tensor_file.h>
#include <vnpu/runtime/error.hpp>

#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

namespace vnpu {

template <typename T>
constexpr vnpu_data_type data_type_of() {
    using Plain = std::remove_cv_t<T>;
    static_assert(std::is_arithmetic_v<Plain> && sizeof(T) <= 8);
    constexpr bool is_signed = std::is_signed_v<Plain>;
    if (std::is_same_v<Plain, bool>) {
        return VNPU_TYPE_BOOL;
    }
    if (std::is_floating_point_v<Plain>) {
        return sizeof(T) == 4 ? VNPU_TYPE_F32 : VNPU_TYPE_F64;
    }
    switch (sizeof(T)) {
    case 1:
        return is_signed ? VNPU_TYPE_I8 : VNPU_TYPE_U8;
    case 2:
        return is_signed ? VNPU_TYPE_I16 : VNPU_TYPE_U16;
    case 4:
        return is_signed ? VNPU_TYPE_I32 : VNPU_TYPE_U32;
    default:
        return is_signed ? VNPU_TYPE_I64 : VNPU_TYPE_U64;
    }
}

// Describes memory of any kind, and owns nothing.
inline vnpu_tensor dense_tensor(const void* data, vnpu_data_type type,
                                const std::vector<int64_t>& shape) {
    vnpu_tensor tensor{};
    check(vnpu_tensor_init(&tensor, const_cast<void*>(data), type,
                           static_cast<uint32_t>(shape.size()), shape.data()));
    return tensor;
}

template <typename T>
vnpu_tensor dense_tensor(const T* data, const std::vector<int64_t>& shape) {
    return dense_tensor(data, data_type_of<T>(), shape);
}

class HostTensor {
public:
    HostTensor() = default;

    // The elements are zero.
    HostTensor(vnpu_data_type type, const std::vector<int64_t>& shape)
        : tensor_(dense_tensor(nullptr, type, shape)),
          memory_(std::calloc(size() + 1, vnpu_data_type_size(type))) {
        if (!memory_) {
            throw std::bad_alloc();
        }
        tensor_.data = memory_.get();
    }

    static HostTensor load(const std::string& path) {
        HostTensor loaded;
        check(vnpu_tensor_load(path.c_str(), &loaded.tensor_));
        loaded.memory_.reset(loaded.tensor_.data);
        return loaded;
    }

    void save(const std::string& path) const { check(vnpu_tensor_save(path.c_str(), &tensor_)); }

    operator const vnpu_tensor&() const noexcept { return tensor_; }

    vnpu_data_type type() const noexcept { return tensor_.type; }
    std::vector<int64_t> shape() const { return {tensor_.shape, tensor_.shape + tensor_.rank}; }
    void* data() const noexcept { return tensor_.data; }
    size_t size_bytes() const noexcept { return size() * vnpu_data_type_size(type()); }

    size_t size() const noexcept {
        size_t count = 1;
        for (uint32_t axis = 0; axis < tensor_.rank; ++axis) {
            count *= static_cast<size_t>(tensor_.shape[axis]);
        }
        return count;
    }

    template <typename T>
    std::span<T> elements() const {
        if (type() != data_type_of<T>()) {
            throw Error(VNPU_ERROR_INVALID_ARGUMENT, std::string("the tensor holds ") +
                                                         vnpu_data_type_name(type()) + ", not " +
                                                         vnpu_data_type_name(data_type_of<T>()));
        }
        return {static_cast<T*>(data()), size()};
    }

private:
    struct Free {
        void operator()(void* memory) const noexcept { std::free(memory); }
    };

    vnpu_tensor tensor_{};
    std::unique_ptr<void, Free> memory_;
};

}  // namespace vnpu
