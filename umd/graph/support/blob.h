// SPDX-License-Identifier: MIT
// Ranges of bytes that stay in their files until they are needed.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "graph/support/file.h"

namespace vnpu::graph {

uint64_t checksum(const void* data, size_t size);

// Immutable bytes in a file or in memory. Copies share them.
class Blob {
public:
    // Lends memory for the next `size` bytes, or for as many of them as it can.
    using Lender = std::function<std::span<std::byte>(uint64_t size)>;
    using Consumer = std::function<void(uint64_t offset, std::span<const std::byte> bytes)>;

    Blob() = default;
    explicit Blob(std::string bytes);
    Blob(std::shared_ptr<const InputFile> file, uint64_t offset, uint64_t size,
         std::optional<uint64_t> expected_checksum = {});

    uint64_t size() const { return size_; }
    const InputFile* file() const { return file_.get(); }

    void read(void* destination) const;
    std::string bytes() const;

    // Reads each byte once, straight into lent memory. Throws at the end if the checksum is wrong.
    void stream(const Lender& lend, const Consumer& consume) const;

    // Streams through a small buffer, and returns the checksum.
    uint64_t append_to(OutputFile& output) const;

private:
    std::shared_ptr<const InputFile> file_;
    std::shared_ptr<const std::string> memory_;
    uint64_t offset_ = 0;
    uint64_t size_ = 0;
    std::optional<uint64_t> checksum_;
};

}  // namespace vnpu::graph
