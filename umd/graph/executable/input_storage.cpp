// SPDX-License-Identifier: MIT
#include "graph/executable/input_storage.h"

#include "graph/plan/arena.h"

namespace vnpu::graph {
namespace {

constexpr uint64_t min_capacity = 4096;

}  // namespace

void InputStorage::write(vnpu_context context, std::span<const std::byte> value) {
    forget();
    copy_to_device(context, value);
}

void InputStorage::keep_on_host(std::span<const std::byte> value) {
    on_host_.assign(value.begin(), value.end());
    on_device_.reset();
    size_ = 0;
}

void InputStorage::forget() {
    on_host_ = std::vector<std::byte>();
    size_ = 0;
}

void InputStorage::leave_device() {
    if (!is_on_host()) {
        keep_on_host({on_device_.data(), size_});
    }
}

uintptr_t InputStorage::move_to_device(vnpu_context context) {
    copy_to_device(context, on_host_);
    on_host_ = std::vector<std::byte>();
    return address();
}

void InputStorage::copy_to_device(vnpu_context context, std::span<const std::byte> value) {
    if (value.size() > capacity()) {
        const uint64_t size = std::max(grown_size(capacity(), value.size()), min_capacity);
        on_device_.reset();
        try {
            on_device_ = Buffer<>(context, size, VNPU_MEMORY_UNIFIED);
        } catch (const Error&) {
            if (size == value.size()) {
                throw;
            }
            on_device_ = Buffer<>(context, value.size(), VNPU_MEMORY_UNIFIED);
        }
        on_device_.set_label("model input");
    }
    std::copy(value.begin(), value.end(), on_device_.data());
    size_ = value.size();
}

}  // namespace vnpu::graph
