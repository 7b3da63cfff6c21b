// SPDX-License-Identifier: MIT
#include "core/debug/code_objects.h"

#include <algorithm>

#include "core/debug/gdb_packets.h"

namespace vnpu::core {
namespace {

constexpr uint64_t largest_file = 64 << 20;
constexpr size_t most_files = 16;

template <typename Element>
bool read(const DebugTarget& target, uint64_t address, std::span<Element> elements) {
    return target.access(control_thread, address, std::as_writable_bytes(elements), Access::read) ==
           elements.size_bytes();
}

}  // namespace

bool CodeObjects::refresh(const DebugTarget& target) {
    const uint64_t address = target.code_object_address();
    vnpu_code_object header{};
    if (address == 0 || !read(target, address, std::span(&header, 1)) || header.size == 0 ||
        header.size > largest_file) {
        return false;
    }
    std::string contents(header.size, '\0');
    if (!read(target, address + sizeof(header), std::span(contents.data(), contents.size()))) {
        return false;
    }

    const auto same_place = std::find_if(
        files_.begin(), files_.end(), [&](const File& file) { return file.base == header.base; });
    if (same_place != files_.end()) {
        if (same_place->contents == contents) {
            return false;
        }
        files_.erase(same_place);
    } else if (files_.size() == most_files) {
        files_.pop_front();
    }
    files_.push_back({++last_number_, header.base, std::move(contents)});
    return true;
}

std::string CodeObjects::list() const {
    std::string xml = "<library-list>";
    for (const File& file : files_) {
        xml += "<library name=\"" + file.path() + "\"><segment address=\"0x" + gdb::hex(file.base) +
               "\"/></library>";
    }
    return xml + "</library-list>";
}

uint64_t CodeObjects::number(std::string_view path) const {
    const auto found = std::find_if(files_.begin(), files_.end(),
                                    [&](const File& file) { return file.path() == path; });
    return found == files_.end() ? 0 : found->number;
}

const std::string* CodeObjects::contents(uint64_t number) const {
    const auto found = std::find_if(files_.begin(), files_.end(),
                                    [&](const File& file) { return file.number == number; });
    return found == files_.end() ? nullptr : &found->contents;
}

}  // namespace vnpu::core
