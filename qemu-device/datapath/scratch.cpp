// SPDX-License-Identifier: MIT
#include "datapath/scratch.h"

#include <new>

namespace vnpu::datapath {
namespace {

constexpr size_t alignment = 64;

// AddressSanitizer only sees overflows between separate allocations.
#ifdef VNPU_ADDRESS_SANITIZER
constexpr size_t max_arena_size = 0;
#else
constexpr size_t max_arena_size = size_t{32} << 20;
#endif

}  // namespace

void Scratch::Free::operator()(std::byte* data) const {
    operator delete(data, std::align_val_t{alignment});
}

Scratch::Buffer Scratch::make_buffer(size_t size) {
    return Buffer(static_cast<std::byte*>(operator new(size, std::align_val_t{alignment})));
}

void* Scratch::allocate_bytes(size_t size) {
    const size_t start = used_;
    used_ += (size + alignment) / alignment * alignment;
    if (used_ <= capacity_) {
        return arena_.get() + start;
    }
    return overflow_.emplace_back(make_buffer(size)).get();
}

void Scratch::reset() {
    overflow_.clear();
    if (used_ > capacity_ && used_ <= max_arena_size) {
        arena_ = make_buffer(used_);
        capacity_ = used_;
    }
    used_ = 0;
}

}  // namespace vnpu::datapath
