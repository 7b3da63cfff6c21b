// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace vnpu::datapath {

// Staging memory for one instruction. The work limit bounds how much that can need.
//
// It is not cleared, and may hold another process's data: nothing may reach an output from a byte
// that the instruction has not written.
class Scratch {
public:
    // Aligned to a cache line, and valid until reset().
    template <typename T = std::byte>
    T* allocate(int64_t count) {
        return static_cast<T*>(allocate_bytes(count * sizeof(T)));
    }

    void reset();

private:
    struct Free {
        void operator()(std::byte* data) const;
    };
    using Buffer = std::unique_ptr<std::byte, Free>;

    static Buffer make_buffer(size_t size);
    void* allocate_bytes(size_t size);

    Buffer arena_;
    size_t capacity_ = 0;
    size_t used_ = 0;  // beyond capacity_ if some went to overflow_
    std::vector<Buffer> overflow_;
};

}  // namespace vnpu::datapath
