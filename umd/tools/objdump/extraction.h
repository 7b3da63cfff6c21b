// SPDX-License-Identifier: MIT
// Writes the parts of fat binaries to a folder, for --extract.
#pragma once

#include <map>
#include <span>
#include <string>

#include "compiler/fatbin/container.h"
#include "support/posix/outputs.h"

namespace vnpu::objdump {

class Extraction {
public:
    // `sources` are all the files on the command line.
    Extraction(std::filesystem::path folder, posix::Paths sources)
        : folder_(std::move(folder)), sources_(std::move(sources)) {}

    // Returns each section's file. Those that an earlier run took from `file` are removed.
    posix::Paths write_sections(const std::filesystem::path& file,
                                std::span<const fatbin::Section> sections);

    std::filesystem::path write_code(const std::filesystem::path& file, uint32_t generation,
                                     std::string_view elf);

private:
    // Returns what the names of the parts of `file` start with.
    std::string claim_prefix(const std::filesystem::path& file);

    std::filesystem::path folder_;
    posix::Paths sources_;
    std::map<std::string, std::filesystem::path> file_by_prefix_;
};

}  // namespace vnpu::objdump
