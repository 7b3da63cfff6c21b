// SPDX-License-Identifier: MIT
// Whole files and scratch folders. Failures throw std::runtime_error, naming the file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace vnpu::posix {

inline std::span<const std::byte> bytes_of(std::string_view text) {
    return std::as_bytes(std::span(text));
}

inline std::string_view text_of(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Reads to the end rather than trust a size, so that a pipe works too. Refuses more than 1 GiB.
std::string read_file(const std::filesystem::path& path);

// Leaves the old file or the new one, never a part. A device such as /dev/null is written in place.
void write_file(const std::filesystem::path& path, std::string_view contents);

class TemporaryDirectory {
public:
    TemporaryDirectory();
    ~TemporaryDirectory();
    TemporaryDirectory(const TemporaryDirectory&) = delete;
    TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

    const std::filesystem::path& path() const { return path_; }
    std::string file(const std::string& name) const { return path_ / name; }

    // Makes the folders in `name` too. Returns the file's path.
    std::string write(const std::string& name, std::string_view contents) const;

private:
    std::filesystem::path path_;
};

}  // namespace vnpu::posix
