// SPDX-License-Identifier: MIT
// Files, and ranges of bytes that stay in them until they are needed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "posix/atomic_file.h"

namespace vnpu::graph {

class InputFile {
public:
    explicit InputFile(const std::string& path);
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;
    ~InputFile();

    const std::string& path() const { return path_; }
    uint64_t size() const { return size_; }

    void read(uint64_t offset, void* destination, size_t size) const;
    bool starts_with(std::string_view prefix) const;

    // Weights are read long after the graph, and must be those that the graph was saved with.
    void check_unchanged() const;

    // From now on, the file is opened by its path for each read.
    void release_descriptor();

private:
    void check_same(uint64_t size, int64_t modified_ns) const;

    std::string path_;
    int descriptor_;
    uint64_t size_ = 0;
    int64_t modified_ns_ = 0;
};

// Appears under its name, complete, when it is committed; otherwise not at all.
class OutputFile {
public:
    explicit OutputFile(const std::string& path);

    uint64_t size() const { return size_; }
    void append(const void* data, size_t size);
    void overwrite(uint64_t offset, const void* data, size_t size);
    void commit();

private:
    posix::AtomicFile file_;
    uint64_t size_ = 0;
};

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
