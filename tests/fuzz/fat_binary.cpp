// SPDX-License-Identifier: MIT
// Any .vnpubin, and the ELF and DWARF in it.
#include <zlib.h>

#include "compiler/fatbin/container.h"
#include "compiler/fatbin/image.h"
#include "compiler/fatbin/line_table.h"
#include "fuzz/target.h"
#include "support/posix/files.h"

namespace vnpu::fuzz {
namespace {

constexpr size_t largest_input = 128 << 10;

// Otherwise no mutation would get past the header.
std::string with_right_checksum(std::string file) {
    constexpr size_t checksum_at = 12;
    constexpr size_t covered_from = 16;
    if (file.size() >= covered_from) {
        const auto checksum = static_cast<uint32_t>(crc32_z(
            0, reinterpret_cast<const Bytef*>(&file[covered_from]), file.size() - covered_from));
        file.replace(checksum_at, sizeof(checksum), bytes_of(checksum));
    }
    return file;
}

void check(const fatbin::Image& image, std::span<const std::byte> elf) {
    uint64_t end = 0;
    for (const fatbin::Segment& segment : image.segments()) {
        require(segment.offset >= end, "segments ascend");
        require(!segment.writable || !segment.executable, "no code is writable");
        end = segment.offset + segment.size;
    }
    require(end <= fatbin::max_image_size, "an image is within its limit");
    if (end <= largest_input * 8) {
        require(image.relocated(0x7000'0000).size() == end, "an image has its size");
    }
    for (const fatbin::Global& global : image.globals()) {
        require(global.offset <= end && global.size <= end - global.offset, "a global is inside");
        image.string_at(global.offset);
    }
    for (const fatbin::Kernel& kernel : image.kernels()) {
        require(kernel.entry < end, "an entry is inside");
        for (const fatbin::Argument& argument : kernel.arguments) {
            require(uint64_t{argument.offset} + argument.size <= kernel.arguments_size,
                    "an argument is inside its block");
        }
    }
    if (!image.kernels().empty()) {
        fatbin::source_lines(elf, image.kernels().back().entry + 16);
    }
}

bool run_file(std::string_view input) {
    const std::string file = with_right_checksum(std::string(input));
    try {
        const std::vector<fatbin::Section> sections = fatbin::parse(posix::bytes_of(file));
        // An allocation of its own lets ASan see a read past the section.
        const std::span<const std::byte> code = fatbin::select_code(sections, 2).data;
        const std::vector<std::byte> elf(code.begin(), code.end());
        check(fatbin::Image::from_elf(elf), elf);
        return true;
    } catch (const fatbin::Error&) {
        return false;
    }
}

std::vector<std::string> files(size_t wanted) {
    std::vector<std::string> all;
    for (const char* path : {VNPU_FAT_BINARIES}) {
        all.push_back(posix::read_file(path));
    }
    return spread(all, wanted);
}

}  // namespace

const Target fat_binary{"fat-binary", largest_input, files, run_file};

}  // namespace vnpu::fuzz
