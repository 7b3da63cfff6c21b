// SPDX-License-Identifier: MIT
#include <elf.h>

#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "compiler/fatbin/bytes.h"
#include "compiler/fatbin/container.h"
#include "compiler/fatbin/image.h"
#include "compiler/fatbin/line_table.h"
#include "language_kernels.vnpubin.h"

using namespace vnpu::fatbin;
using Catch::Matchers::ContainsSubstring;

namespace {

using Bytes = std::vector<std::byte>;

Bytes copy_of(std::span<const std::byte> bytes) {
    return {bytes.begin(), bytes.end()};
}

std::span<const std::byte> sample_fatbin() {
    return std::as_bytes(std::span(language_kernels, language_kernels_size));
}

Bytes sample_elf() {
    return copy_of(parse(sample_fatbin()).at(0).data);
}

Section text_section(SectionKind kind, uint32_t generation, std::string_view text) {
    return {kind, generation, "test", std::as_bytes(std::span(text))};
}

const Segment& segment_at(const Image& image, uint64_t offset) {
    for (const Segment& segment : image.segments()) {
        if (offset - segment.offset < segment.size) {
            return segment;
        }
    }
    throw std::out_of_range("no segment");
}

}  // namespace

TEST_CASE("sections survive being written and read at any alignment") {
    const Section sections[] = {text_section(SectionKind::elf, 2, "odd"),
                                text_section(SectionKind{77}, 0, "")};
    Bytes shifted = serialize(sections);
    shifted.insert(shifted.begin(), std::byte{});

    const auto parsed = parse(std::span(shifted).subspan(1));
    REQUIRE(parsed.size() == 2);
    CHECK(parsed[0].generation == 2);
    CHECK(parsed[0].producer == "test");
    CHECK(copy_of(parsed[0].data) == copy_of(sections[0].data));
    CHECK(parsed[1].kind == SectionKind{77});
    CHECK(parsed[1].data.empty());
}

TEST_CASE("code for the exact generation is preferred, and unknown kinds are skipped") {
    const Section sections[] = {text_section(SectionKind{77}, 1, "unknown"),
                                text_section(SectionKind::elf, any_generation, "any"),
                                text_section(SectionKind::elf, 2, "second")};
    CHECK(select_code(sections, 1).data.data() == sections[1].data.data());
    CHECK(select_code(sections, 2).data.data() == sections[2].data.data());
}

TEST_CASE("a fat binary for another generation is refused, naming both") {
    const Section sections[] = {text_section(SectionKind::elf, 2, "second")};
    CHECK_THROWS_AS(select_code(sections, 1), Unsupported);
    CHECK_THROWS_WITH(select_code(sections, 1), ContainsSubstring("gen 1 device, only for gen 2"));
}

TEST_CASE("every truncation and every flipped bit of a fat binary is refused") {
    const Section sections[] = {text_section(SectionKind::elf, 1, "some contents")};
    Bytes file = serialize(sections);
    for (size_t size = 0; size < file.size(); ++size) {
        REQUIRE_THROWS_AS(parse(std::span(file).first(size)), Error);
    }
    for (size_t bit = 0; bit < file.size() * 8; ++bit) {
        file[bit / 8] ^= std::byte{1} << bit % 8;
        REQUIRE_THROWS_AS(parse(file), Error);
        file[bit / 8] ^= std::byte{1} << bit % 8;
    }
    CHECK_THROWS_WITH(parse(std::span(file).first(40)), ContainsSubstring("truncated"));
    CHECK_THROWS_WITH(parse(sample_elf()), ContainsSubstring("not a fat binary"));
    file[8] = std::byte{9};
    CHECK_THROWS_WITH(parse(file), ContainsSubstring("version 9"));
}

TEST_CASE("arguments are recorded with the layout of a C structure") {
    const Image image = Image::from_fatbin(sample_fatbin(), 2);
    const Kernel* echo = image.find_kernel("echo");
    REQUIRE(echo != nullptr);
    std::vector<std::array<uint32_t, 3>> layout;
    layout.reserve(echo->arguments.size());
    for (const Argument& argument : echo->arguments) {
        layout.push_back({argument.offset, argument.size, argument.type == VNPU_KIND_POINTER});
    }
    CHECK(layout == decltype(layout){{0, 1, 0}, {8, 8, 0}, {16, 2, 0}, {20, 12, 0}, {32, 8, 1}});
    CHECK(echo->arguments_size == 40);
    CHECK(image.find_kernel("no_arguments")->arguments.empty());
    CHECK(image.find_kernel("reverse_twice")->static_shared_size == 320);
    CHECK(image.find_kernel("absent") == nullptr);
}

TEST_CASE("code is executable and only variables are writable") {
    const Image image = Image::from_fatbin(sample_fatbin(), 1);
    const Segment& code = segment_at(image, image.find_kernel("echo")->entry);
    CHECK((code.executable && !code.writable));

    const Global* launches = image.find_global("launches");
    REQUIRE(launches != nullptr);
    const Segment& variables = segment_at(image, launches->offset);
    CHECK((variables.writable && !variables.executable));
    CHECK(launches->size == 4);
    CHECK(read<uint32_t>(image.relocated(0), launches->offset, "launches") == 40);
    CHECK(image.segments().size() == 3);
}

TEST_CASE("moving an image changes its pointers and nothing else") {
    const Image image = Image::from_fatbin(sample_fatbin(), 1);
    constexpr uint64_t base = 0x7f12'3456'7000;
    const Bytes low = image.relocated(0), high = image.relocated(base);
    REQUIRE(high.size() == image.size());

    bool points_at_word = false;
    for (uint64_t offset = 0; offset < low.size(); offset += 8) {
        const auto before = read<uint64_t>(low, offset, ""),
                   after = read<uint64_t>(high, offset, "");
        if (before != after) {
            REQUIRE(after == before + base);
            points_at_word |= image.string_at(before) == "two";
        }
    }
    CHECK(points_at_word);
}

TEST_CASE("an ELF file that a tile cannot run is refused with the cause") {
    Bytes elf = sample_elf();
    const uint64_t code = read<Elf64_Ehdr>(elf, 0, "").e_phoff;
    const auto refusal = [&](uint64_t offset, auto value, const std::string& cause) {
        Bytes changed = elf;
        write(changed, offset, value);
        CHECK_THROWS_WITH(Image::from_elf(changed), ContainsSubstring(cause));
    };
    refusal(0, uint8_t{0}, "not an ELF file");
    refusal(offsetof(Elf64_Ehdr, e_machine), uint16_t{EM_X86_64}, "RISC-V");
    refusal(offsetof(Elf64_Ehdr, e_type), uint16_t{ET_EXEC}, "position-independent");
    refusal(offsetof(Elf64_Ehdr, e_flags), uint32_t{EF_RISCV_RVC}, "compressed");
    refusal(code + offsetof(Elf64_Phdr, p_flags), uint32_t{7}, "writable and executable");
    refusal(code + offsetof(Elf64_Phdr, p_flags), uint32_t{PF_R}, "outside the code");
    refusal(code + offsetof(Elf64_Phdr, p_memsz), ~uint64_t{0}, "1 GiB");
    refusal(code + offsetof(Elf64_Phdr, p_memsz), uint64_t{1} << 20, "share a page");
    refusal(code + offsetof(Elf64_Phdr, p_offset), ~uint64_t{0}, "out of bounds");
}

TEST_CASE("a randomly damaged ELF file is refused or loads within its bounds") {
    const Bytes elf = sample_elf();
    std::mt19937 random(1);
    int refused = 0;
    for (int round = 0; round < 2000; ++round) {
        Bytes damaged = elf;
        for (int i = 0; i < 6; ++i) {
            damaged[random() % damaged.size()] = static_cast<std::byte>(random());
        }
        if (round % 16 == 0) {
            damaged.resize(random() % damaged.size());
        }
        try {
            const Image image = Image::from_elf(damaged);
            for (const Kernel& kernel : image.kernels()) {
                REQUIRE(segment_at(image, kernel.entry).executable);
            }
            if (image.size() < 1 << 20) {
                REQUIRE(image.relocated(4096).size() == image.size());
            }
        } catch (const Error&) {
            ++refused;
        }
    }
    CHECK(refused > 125);
}

TEST_CASE("a damaged line table gives some lines or none") {
    const Bytes elf = sample_elf();
    const Image image = Image::from_elf(elf);
    const uint64_t entry = image.find_kernel("tally")->entry;
    REQUIRE(!source_lines(elf, entry).empty());
    CHECK(source_lines(elf, entry).back().path.ends_with("language.cpp"));
    CHECK(source_lines(elf, image.size()).empty());

    std::mt19937 random(1);
    int found = 0;
    for (int round = 0; round < 300; ++round) {
        Bytes damaged = elf;
        for (int i = 0; i < 40; ++i) {
            damaged[random() % damaged.size()] = static_cast<std::byte>(random());
        }
        found += !source_lines(damaged, entry + random() % 32 * 4).empty();
    }
    CHECK(found > 0);
    CHECK(found < 300);
}
