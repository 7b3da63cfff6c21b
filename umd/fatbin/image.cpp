// SPDX-License-Identifier: MIT
#include "fatbin/image.h"

#include <algorithm>

#include "fatbin/bytes.h"
#include "fatbin/container.h"

namespace vnpu::fatbin {

Image Image::from_fatbin(std::span<const std::byte> file, uint32_t generation) {
    return from_elf(select_code(parse(file), generation).data);
}

const Kernel* Image::find_kernel(std::string_view name) const {
    const auto found = std::find_if(kernels_.begin(), kernels_.end(),
                                    [&](const Kernel& kernel) { return kernel.name == name; });
    return found == kernels_.end() ? nullptr : &*found;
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
