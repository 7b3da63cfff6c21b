// SPDX-License-Identifier: MIT
#include "compiler/fatbin/image.h"

#include <algorithm>

#include "compiler/fatbin/bytes.h"
#include "compiler/fatbin/container.h"

namespace vnpu::fatbin {
namespace {

template <typename T>
const T* find_named(const std::vector<T>& items, std::string_view name) {
    const auto found =
        std::find_if(items.begin(), items.end(), [&](const T& item) { return item.name == name; });
    return found == items.end() ? nullptr : &*found;
}

}  // namespace

Image Image::from_fatbin(std::span<const std::byte> file, uint32_t generation) {
    return from_elf(select_code(parse(file), generation).data);
}

const Kernel* Image::find_kernel(std::string_view name) const {
    return find_named(kernels_, name);
}

const Global* Image::find_global(std::string_view name) const {
    return find_named(globals_, name);
}

const Constant* Image::find_constant(std::string_view name) const {
    return find_named(constants_, name);
}

std::vector<std::byte> Image::relocated(uint64_t base) const {
    std::vector<std::byte> bytes = contents_;
    bytes.resize(size());
    for (const uint64_t offset : pointers_) {
        write(bytes, offset, base + read<uint64_t>(contents_, offset, "a relocation"));
    }
    return bytes;
}

std::string_view Image::string_at(uint64_t offset) const {
    if (offset >= contents_.size()) {
        return {};
    }
    const auto* text = reinterpret_cast<const char*>(contents_.data() + offset);
    return {text, strnlen(text, contents_.size() - offset)};
}

}  // namespace vnpu::fatbin
