// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "support/posix/unique_fd.h"

namespace vnpu::posix {

// Replaces a file all at once: until commit() returns, a kill or a full disk leaves the old one.
// A symbolic link is followed, the old file's permissions are kept, and a read-only one is refused.
// Failures throw std::runtime_error, naming the file.
class AtomicFile {
public:
    // Where the file system has no nameless files, a draft has this and a number after its name.
    static constexpr std::string_view partial_suffix = ".partial-";

    explicit AtomicFile(std::filesystem::path path);
    ~AtomicFile();
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;

    void write_at(uint64_t offset, std::string_view bytes);
    void commit();

    // In place of write_at(): the name of the draft, for code that writes a file by its name.
    const std::filesystem::path& hand_over();

private:
    [[noreturn]] void fail(int error) const;
    void follow_links();
    void open_draft();
    void name_draft();
    std::filesystem::path unused_name() const;

    std::filesystem::path path_;
    std::filesystem::path target_;
    std::filesystem::path draft_name_;  // empty while the draft has none
    UniqueFd draft_;
};

}  // namespace vnpu::posix
