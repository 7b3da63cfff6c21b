// SPDX-License-Identifier: MIT
// On-chip memory: the control core's SRAM and the tiles' scratchpads.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <new>

namespace vnpu::core {

// Starts as zeros, and costs the host only the pages that are touched.
class LocalMemory {
public:
    explicit LocalMemory(uint64_t size) : size_(size) {
        void* data =
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (data == MAP_FAILED) {
            throw std::bad_alloc();
        }
        data_ = static_cast<std::byte*>(data);
    }
    ~LocalMemory() { munmap(data_, size_); }
    LocalMemory(const LocalMemory&) = delete;
    LocalMemory& operator=(const LocalMemory&) = delete;

    std::byte* data() const { return data_; }

    // Null unless the whole range is inside.
    std::byte* range(uint64_t offset, uint64_t size) const {
        return offset <= size_ && size <= size_ - offset ? data_ + offset : nullptr;
    }

private:
    uint64_t size_;
    std::byte* data_ = nullptr;
};

}  // namespace vnpu::core
