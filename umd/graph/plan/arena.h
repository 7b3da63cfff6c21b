// SPDX-License-Identifier: MIT
// Memory planning by lifetime. A plan runs its commands in order, so a range that one value has
// finished with can be given to the next as the commands are recorded.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <span>

#include <vnpu/vnpu.hpp>

namespace vnpu::graph {

constexpr uint64_t aligned_size(uint64_t size) {
    return (size + 255) & ~uint64_t{255};
}

constexpr uint64_t max_growth_step = 16 << 20;

// Shapes that rise a little with each run, as a KV cache's do, must not regrow a buffer each time.
constexpr uint64_t grown_size(uint64_t capacity, uint64_t needed) {
    return std::max(needed, aligned_size(capacity + std::min(capacity / 2, max_growth_step)));
}

// Hands out ranges of one buffer. When the buffer is too small it goes on counting, so that one
// attempt at a plan tells how far to grow it for the next.
class Arena {
public:
    Arena(vnpu_context context, vnpu_memory_kind kind, const char* label)
        : context_(context), kind_(kind), label_(label) {}

    // Forgets all ranges.
    void restart();

    uintptr_t allocate(uint64_t size);
    void release(uintptr_t address, uint64_t size);

    // What lies above all ranges. One command may use it, if it then says how much it needed.
    std::span<std::byte> spare() const;
    void note_use_of_spare(uint64_t size) { peak_ = std::max(peak_, top_ + aligned_size(size)); }

    bool overflowed() const { return peak_ > buffer_.size(); }
    bool is_oversized() const { return buffer_.size() > peak_ + 2 * max_growth_step; }

    // Makes room for the peak since restart(). The contents and all addresses are lost.
    void grow();
    void free_memory() { buffer_.reset(); }

    bool contains(const void* pointer) const;
    uintptr_t base() const { return reinterpret_cast<uintptr_t>(buffer_.data()); }
    uint64_t capacity() const { return buffer_.size(); }

private:
    void add_hole(uint64_t offset, uint64_t size);
    void remove_hole(uint64_t offset, uint64_t size);

    vnpu_context context_;
    vnpu_memory_kind kind_;
    const char* label_;
    Buffer<> buffer_;
    uint64_t top_ = 0;  // all above is free
    uint64_t peak_ = 0;
    std::map<uint64_t, uint64_t> hole_at_;                   // offset to size
    std::set<std::pair<uint64_t, uint64_t>> holes_by_size_;  // size and offset
};

}  // namespace vnpu::graph
