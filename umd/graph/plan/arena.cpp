// SPDX-License-Identifier: MIT
#include "graph/plan/arena.h"

namespace vnpu::graph {

void Arena::restart() {
    top_ = peak_ = 0;
    hole_at_.clear();
    holes_by_size_.clear();
}

uintptr_t Arena::allocate(uint64_t size) {
    size = aligned_size(size);
    const auto best = holes_by_size_.lower_bound({size, 0});
    if (best == holes_by_size_.end()) {
        top_ += size;
        peak_ = std::max(peak_, top_);
        return base() + top_ - size;
    }
    const auto [hole_size, offset] = *best;
    remove_hole(offset, hole_size);
    if (hole_size > size) {
        add_hole(offset + size, hole_size - size);
    }
    return base() + offset;
}

void Arena::release(uintptr_t address, uint64_t size) {
    uint64_t start = address - base();
    uint64_t end = start + aligned_size(size);
    if (const auto after = hole_at_.find(end); after != hole_at_.end()) {
        end += after->second;
        remove_hole(after->first, after->second);
    }
    if (auto before = hole_at_.lower_bound(start); before != hole_at_.begin()) {
        --before;
        if (before->first + before->second == start) {
            start = before->first;
            remove_hole(before->first, before->second);
        }
    }
    if (end == top_) {
        top_ = start;
    } else {
        add_hole(start, end - start);
    }
}

std::span<std::byte> Arena::spare() const {
    return std::span(buffer_.data(), capacity()).subspan(std::min(top_, capacity()));
}

void Arena::grow() {
    const uint64_t size = grown_size(capacity(), peak_);
    buffer_.reset();
    buffer_ = Buffer<>(context_, size, kind_);
    buffer_.set_label(label_);
}

bool Arena::contains(const void* pointer) const {
    return reinterpret_cast<uintptr_t>(pointer) - base() < capacity();
}

void Arena::add_hole(uint64_t offset, uint64_t size) {
    hole_at_.emplace(offset, size);
    holes_by_size_.emplace(size, offset);
}

void Arena::remove_hole(uint64_t offset, uint64_t size) {
    hole_at_.erase(offset);
    holes_by_size_.erase({size, offset});
}

}  // namespace vnpu::graph
