// SPDX-License-Identifier: MIT
// Files to read and to write, with errors that name them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "support/posix/atomic_file.h"
#include "support/posix/outputs.h"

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

// Throws if writing `output` would replace one of `sources`, under any name.
void check_is_not_one_of(const std::string& output, const posix::Paths& sources);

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

}  // namespace vnpu::graph
