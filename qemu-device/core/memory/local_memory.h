// SPDX-License-Identifier: MIT
// On-chip memory: the control core's SRAM and the tiles' scratchpads.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <new>

namespace vnpu::core {

// Starts as zeros, and costs the host only the pages that are touched. The size is whole pages.
// Inaccessible memory lies on both sides, so that an overrun cannot reach the host's data.
class LocalMemory {
public:
    explicit LocalMemory(uint64_t size) : size_(size) {
        void* all = mmap(nullptr, size + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (all == MAP_FAILED) {
            throw std::bad_alloc();
        }
        data_ = static_cast<std::byte*>(all) + guard;
        if (mprotect(data_, size, PROT_READ | PROT_WRITE) != 0) {
            unmap();
            throw std::bad_alloc();
        }
    }
    ~LocalMemory() { unmap(); }
    LocalMemory(const LocalMemory&) = delete;
    LocalMemory& operator=(const LocalMemory&) = delete;

    std::byte* data() const { return data_; }

    // Null unless the whole range is inside.
    std::byte* range(uint64_t offset, uint64_t size) const {
        return offset <= size_ && size <= size_ - offset ? data_ + offset : nullptr;
    }

private:
    static constexpr uint64_t guard = 64 << 10;  // the largest page of any host

    void unmap() { munmap(data_ - guard, size_ + 2 * guard); }

    uint64_t size_;
    std::byte* data_ = nullptr;
};

}  // namespace vnpu::core
