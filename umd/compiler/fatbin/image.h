// SPDX-License-Identifier: MIT
// Tile code as it is placed in device memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <vnpu/kernel/type_kind.h>

#include "compiler/fatbin/error.h"

namespace vnpu::fatbin {

inline constexpr uint64_t segment_alignment = 4096;
inline constexpr uint64_t max_image_size = uint64_t{1} << 30;

// Always readable, and never both writable and executable.
struct Segment {
    uint64_t offset;  // in the image; like the size, a multiple of segment_alignment
    uint64_t size;
    bool writable;
    bool executable;
};

struct Argument {
    uint32_t offset;  // in the dispatch's argument block
    uint32_t size;
    vnpu_type_kind type;
    vnpu_address_space address_space;
    std::string name;  // this and the next are empty if they were not recorded
    std::string type_name;
};

struct Kernel {
    std::string name;
    uint64_t entry;  // offset in the image
    std::vector<Argument> arguments;
    uint32_t arguments_size;  // where the last argument ends
    // A dispatch's shared-memory size is this plus the dynamic size that the caller asks for.
    uint32_t static_shared_size;
};

// A variable with external linkage. One that no kernel uses is not in the image.
struct Global {
    std::string name;  // the symbol: mangled if it is in a namespace
    uint64_t offset;
    uint64_t size;
};

// A specialisation constant.
struct Constant {
    std::string name;
    uint32_t size;
    vnpu_type_kind type;
    std::string type_name;  // empty if it was not recorded
};

// Independent of its address, and of the bytes that it was made from.
class Image {
public:
    // Both throw Error.
    static Image from_fatbin(std::span<const std::byte> file, uint32_t generation);
    static Image from_elf(std::span<const std::byte> elf);

    uint64_t size() const { return segments_.back().offset + segments_.back().size; }

    // In ascending order, without overlap. There is at least one.
    const std::vector<Segment>& segments() const { return segments_; }
    const std::vector<Kernel>& kernels() const { return kernels_; }
    const std::vector<Global>& globals() const { return globals_; }
    const std::vector<Constant>& constants() const { return constants_; }

    // Null if there is none.
    const Kernel* find_kernel(std::string_view name) const;
    const Global* find_global(std::string_view name) const;
    const Constant* find_constant(std::string_view name) const;

    // The size() bytes to upload to device address `base`, a multiple of segment_alignment.
    std::vector<std::byte> relocated(uint64_t base) const;

    // The text at an offset, such as a failed assertion's message. Empty if there is none.
    std::string_view string_at(uint64_t offset) const;

private:
    friend class ElfReader;
    Image() = default;

    std::vector<std::byte> contents_;  // as at address 0, without the zeros at the end
    std::vector<uint64_t> pointers_;   // offsets of the words that hold addresses
    std::vector<Segment> segments_;
    std::vector<Kernel> kernels_;
    std::vector<Global> globals_;
    std::vector<Constant> constants_;
};

}  // namespace vnpu::fatbin
