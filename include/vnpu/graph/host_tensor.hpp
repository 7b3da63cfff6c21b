// SPDX-License-Identifier: MIT
// Dense tensors in the caller's memory.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <vnpu/graph/tensor_file.h>
#include <vnpu/ops/data_type.hpp>
#include <vnpu/runtime/error.hpp>

namespace vnpu {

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

    // The caller then owns the data, and releases it with free().
    vnpu_tensor release() noexcept {
        tensor_.data = memory_.release();
        return std::exchange(tensor_, {});
    }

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
