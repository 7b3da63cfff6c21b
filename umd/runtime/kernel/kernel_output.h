// SPDX-License-Identifier: MIT
// What a context's kernels print: the buffer that they write, and its way to standard output.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include <vnpu/kernel/print_buffer.h>

#include "runtime/memory/allocation.h"

namespace vnpu::runtime {

// Thread-safe. A stray store may have changed any of the buffer, so none of it is trusted.
class KernelOutput {
public:
    explicit KernelOutput(std::shared_ptr<hal::Context> context) : context_(std::move(context)) {}

    // The first call allocates the buffer.
    uint64_t buffer_address();

    // Prints every complete record. Kernels may be writing others meanwhile.
    void flush();

private:
    std::atomic_ref<uint64_t> word_at(uint64_t position) const;
    uint64_t find_record(uint64_t position, uint64_t end) const;
    std::string take_text();

    const std::shared_ptr<hal::Context> context_;
    std::atomic<print::BufferHeader*> header_ = nullptr;

    std::mutex mutex_;
    std::optional<Allocation> allocation_;
    uint64_t capacity_ = 0;
    uint64_t consumed_ = 0;
    uint64_t dropped_ = 0;
};

}  // namespace vnpu::runtime
