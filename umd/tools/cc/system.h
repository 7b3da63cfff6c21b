// SPDX-License-Identifier: MIT
// Files and child processes. Failures throw std::system_error, naming the file or program.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace vnpu::cc {

std::string read_file(const std::filesystem::path& path);

// Leaves the old file or the new one, never a part. A device such as /dev/null is written in place.
void write_file(const std::filesystem::path& path, std::span<const std::byte> contents);

// Runs a program, without a shell and on our standard streams. True if it succeeded.
bool run_program(const std::vector<std::string>& command);

class TemporaryDirectory {
public:
    TemporaryDirectory();
    ~TemporaryDirectory();
    TemporaryDirectory(const TemporaryDirectory&) = delete;
    TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

    const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
};

}  // namespace vnpu::cc
