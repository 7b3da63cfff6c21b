// SPDX-License-Identifier: MIT
// Ranges of bytes that stay where they are until they are needed.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include <vnpu/runtime/status.h>

#include "graph/support/file.h"

struct XXH64_state_s;

namespace vnpu::graph {

uint64_t checksum(const void* data, size_t size);

class RunningChecksum {
public:
    RunningChecksum();

    void add(std::span<const std::byte> bytes);
    uint64_t value() const;

private:
    std::shared_ptr<XXH64_state_s> state_;
};

// Immutable bytes in a file, in memory or on a device. Copies share them.
class Blob {
public:
    // Lends memory for the next `size` bytes, or for as many of them as it can.
    using Lender = std::function<std::span<std::byte>(uint64_t size)>;
    using Consumer = std::function<void(uint64_t offset, std::span<const std::byte> bytes)>;

    Blob() = default;
    explicit Blob(std::string bytes);
    Blob(std::shared_ptr<const InputFile> file, uint64_t offset, uint64_t size,
         std::optional<uint64_t> expected_checksum = {});

    // These refer to the caller's memory.
    static Blob borrow(const void* data, uint64_t size) { return on_device(nullptr, data, size); }
    static Blob on_device(vnpu_context context, const void* data, uint64_t size);

    // Its address if it is memory of that context, or else null.
    const void* address_on(vnpu_context context) const {
        return context_ == context ? memory_.get() : nullptr;
    }

    uint64_t size() const { return size_; }
    const InputFile* file() const { return file_.get(); }

    void read(void* destination) const;
    std::string bytes() const;

    // Reads each byte once, straight into lent memory. Throws at the end if the checksum is wrong.
    void stream(const Lender& lend, const Consumer& consume) const;

    // Streams through a small buffer, whose size is a multiple of any element's.
    void read_in_pieces(const std::function<void(std::span<const std::byte>)>& consume) const;

private:
    std::shared_ptr<const InputFile> file_;
    std::shared_ptr<const char> memory_;
    vnpu_context context_ = nullptr;  // if the memory is a device's
    uint64_t offset_ = 0;
    uint64_t size_ = 0;
    std::optional<uint64_t> checksum_;
};

}  // namespace vnpu::graph
