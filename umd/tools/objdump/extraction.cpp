// SPDX-License-Identifier: MIT
#include "objdump/extraction.h"

#include <fmt/core.h>

#include "objdump/listing.h"
#include "support/posix/files.h"

namespace vnpu::objdump {

namespace fs = std::filesystem;

std::string Extraction::claim_prefix(const fs::path& file) {
    std::string prefix = folder_ / file.stem();
    const fs::path& owner = file_by_prefix_.emplace(prefix, file).first->second;
    if (owner != file) {
        throw std::runtime_error("its parts would replace those of " + owner.string());
    }
    fs::create_directories(folder_);
    return prefix;
}

posix::Paths Extraction::write_sections(const fs::path& file,
                                        std::span<const fatbin::Section> sections) {
    const std::string prefix = claim_prefix(file);
    posix::Paths outputs, leftovers;
    for (size_t index = 0;; ++index) {
        const size_t count = outputs.size() + leftovers.size();
        for (const std::string_view suffix : file_suffixes) {
            const fs::path path = fmt::format("{}.{}{}", prefix, index, suffix);
            if (index < sections.size() && suffix == file_suffix(sections[index])) {
                outputs.push_back(path);
            } else if (fs::is_regular_file(path)) {
                leftovers.push_back(path);
            }
        }
        if (outputs.size() + leftovers.size() == count) {
            break;
        }
    }
    posix::OutputSet(outputs, leftovers, sources_).write_each([&](size_t index, const auto& path) {
        posix::write_file(path, posix::text_of(sections[index].data));
    });
    return outputs;
}

fs::path Extraction::write_code(const fs::path& file, uint32_t generation, std::string_view elf) {
    fs::path path = fmt::format("{}.gen{}.elf", claim_prefix(file), generation);
    posix::check_replaceable(path, sources_);
    posix::write_file(path, elf);
    return path;
}

}  // namespace vnpu::objdump
