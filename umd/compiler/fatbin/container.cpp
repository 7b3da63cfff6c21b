// SPDX-License-Identifier: MIT
#include "compiler/fatbin/container.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include <fmt/core.h>

#include "compiler/fatbin/bytes.h"

namespace vnpu::fatbin {
namespace {

constexpr std::array<char, 8> magic = {'V', 'N', 'P', 'U', 'B', 'I', 'N', '\0'};
constexpr uint32_t format_version = 1;
constexpr uint64_t data_alignment = 16;

struct FileHeader {
    std::array<char, 8> magic;
    uint32_t version;
    uint32_t checksum;  // CRC-32 of all that follows it
    uint64_t file_size;
    uint32_t section_count;
    uint32_t section_header_size;
};
static_assert(sizeof(FileHeader) == 32);

struct SectionHeader {
    SectionKind kind;
    uint32_t generation;
    uint64_t producer_offset;
    uint64_t producer_size;
    uint64_t data_offset;
    uint64_t data_size;
};
static_assert(sizeof(SectionHeader) == 40);

uint32_t checksum_of(std::span<const std::byte> file) {
    const auto covered = file.subspan(offsetof(FileHeader, file_size));
    return static_cast<uint32_t>(
        crc32_z(0, reinterpret_cast<const Bytef*>(covered.data()), covered.size()));
}

FileHeader checked_header(std::span<const std::byte> file) {
    if (file.size() < magic.size() || std::memcmp(file.data(), magic.data(), magic.size()) != 0) {
        throw Error("not a fat binary: it does not start with \"VNPUBIN\" (vnpu-cc makes them)");
    }
    if (file.size() < sizeof(FileHeader)) {
        throw Error(fmt::format("truncated fat binary: only {} bytes", file.size()));
    }
    const auto header = read<FileHeader>(file, 0, "the header");
    if (header.version != format_version) {
        throw Unsupported(
            fmt::format("the fat binary has format version {}, but this release "
                        "reads up to version {}: upgrade vnpu",
                        header.version, format_version));
    }
    if (header.file_size > file.size()) {
        throw Error(
            fmt::format("truncated fat binary: {} of {} bytes", file.size(), header.file_size));
    }
    if (header.file_size < sizeof(FileHeader) ||
        header.checksum != checksum_of(file.first(header.file_size))) {
        throw Error("damaged fat binary: its checksum does not match");
    }
    if (header.section_header_size < sizeof(SectionHeader)) {
        throw Error("damaged fat binary: its section headers are too small");
    }
    return header;
}

uint64_t append(std::vector<std::byte>& file, std::span<const std::byte> bytes) {
    const uint64_t offset = align_up(file.size(), data_alignment);
    file.resize(offset);
    file.insert(file.end(), bytes.begin(), bytes.end());
    return offset;
}

}  // namespace

std::vector<Section> parse(std::span<const std::byte> file) {
    const FileHeader header = checked_header(file);
    file = file.first(header.file_size);

    std::vector<Section> sections;
    uint64_t data_size = 0;
    for (uint64_t i = 0; i < header.section_count; ++i) {
        const auto entry = read<SectionHeader>(
            file, sizeof(FileHeader) + i * header.section_header_size, "a section header");
        const auto producer =
            slice(file, entry.producer_offset, entry.producer_size, "a producer's name");
        sections.push_back({entry.kind,
                            entry.generation,
                            {reinterpret_cast<const char*>(producer.data()), producer.size()},
                            slice(file, entry.data_offset, entry.data_size, "a section")});
        // Or else a small file could have the JIT hash and write out the same bytes without end.
        data_size += entry.data_size;
        if (data_size > file.size()) {
            throw Error("damaged fat binary: its sections overlap");
        }
    }
    return sections;
}

std::vector<std::byte> serialize(std::span<const Section> sections) {
    std::vector<std::byte> file(sizeof(FileHeader) + sections.size() * sizeof(SectionHeader));
    for (size_t i = 0; i < sections.size(); ++i) {
        const Section& section = sections[i];
        const SectionHeader entry = {section.kind,
                                     section.generation,
                                     append(file, std::as_bytes(std::span(section.producer))),
                                     section.producer.size(),
                                     append(file, section.data),
                                     section.data.size()};
        write(file, sizeof(FileHeader) + i * sizeof(SectionHeader), entry);
    }
    write(file, 0,
          FileHeader{magic, format_version, 0, file.size(), static_cast<uint32_t>(sections.size()),
                     sizeof(SectionHeader)});
    write(file, offsetof(FileHeader, checksum), checksum_of(file));
    return file;
}

std::vector<Section> select(std::span<const Section> sections, SectionKind kind,
                            uint32_t generation) {
    std::vector<Section> found;
    for (const uint32_t wanted : {generation, any_generation}) {
        std::copy_if(sections.begin(), sections.end(), std::back_inserter(found),
                     [&](const Section& s) { return s.kind == kind && s.generation == wanted; });
        if (!found.empty()) {
            break;
        }
    }
    return found;
}

Section select_code(std::span<const Section> sections, uint32_t generation) {
    if (const auto code = select(sections, SectionKind::elf, generation); !code.empty()) {
        return code.front();
    }
    std::set<uint32_t> others;
    for (const Section& section : sections) {
        if (section.kind == SectionKind::elf) {
            others.insert(section.generation);
        }
    }
    std::string present;
    for (const uint32_t other : others) {
        present += fmt::format("{} gen {}", present.empty() ? ", only for" : " and", other);
    }
    throw Unsupported(
        fmt::format("the fat binary has no code for a gen {0} device{1}: compile it with "
                    "--gen {0} or --ir",
                    generation, present));
}

}  // namespace vnpu::fatbin
