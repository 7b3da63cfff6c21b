// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <vector>

#include <vnpu/runtime/context.hpp>

namespace vnpu {

// An allocation of `size()` elements. Indexing and iterating need memory that the CPU can access.
template <typename T = std::byte>
class Buffer {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    Buffer() = default;

    Buffer(vnpu_context context, size_t size, vnpu_memory_kind kind = VNPU_MEMORY_DEVICE,
           uint32_t flags = 0)
        : context_(context), size_(size) {
        if (size > SIZE_MAX / sizeof(T)) {
            throw Error(VNPU_ERROR_INVALID_ARGUMENT, "the buffer's size in bytes overflows");
        }
        check(vnpu_memory_alloc(context, kind, size_bytes(), flags, &data_));
    }

    // Maps a dma-buf. The caller keeps `fd`.
    static Buffer import_fd(vnpu_context context, int fd, uint32_t flags = 0) {
        Buffer buffer;
        buffer.context_ = context;
        check(vnpu_memory_import(context, fd, flags, &buffer.data_, &buffer.size_));
        buffer.size_ /= sizeof(T);
        return buffer;
    }

    Buffer(Buffer&& other) noexcept { *this = std::move(other); }
    Buffer& operator=(Buffer&& other) noexcept {
        if (this != &other) {
            reset();
            context_ = other.context_;
            data_ = std::exchange(other.data_, nullptr);
            size_ = std::exchange(other.size_, 0);
        }
        return *this;
    }
    ~Buffer() { reset(); }

    void reset() noexcept {
        if (data_) {
            vnpu_memory_free(context_, data_);
        }
        data_ = nullptr;
        size_ = 0;
    }

    T* data() const noexcept { return static_cast<T*>(data_); }
    size_t size() const noexcept { return size_; }
    size_t size_bytes() const noexcept { return size_ * sizeof(T); }
    T* begin() const noexcept { return data(); }
    T* end() const noexcept { return data() + size_; }
    T& operator[](size_t index) const noexcept { return data()[index]; }

    // Blocking copies on the context's default stream; they do not wait for other streams.
    void upload(std::span<const T> values) const {
        check(vnpu_memory_copy(context_, data_, values.data(), values.size_bytes()));
    }
    std::vector<T> download() const {
        std::vector<T> values(size_);
        check(vnpu_memory_copy(context_, values.data(), data_, size_bytes()));
        return values;
    }

    void set_label(const char* label) const {
        check(vnpu_memory_set_label(context_, data_, label));
    }

    // A dma-buf, which the caller closes.
    int export_fd() const { return detail::get<int>(vnpu_memory_export, context_, data_); }

private:
    vnpu_context context_ = nullptr;
    void* data_ = nullptr;
    size_t size_ = 0;
};

}  // namespace vnpu
