// SPDX-License-Identifier: MIT
#include "runtime/api/entry.h"

#include <algorithm>
#include <cstring>

namespace vnpu::runtime {
namespace {

// Catches a struct_size that was never set.
constexpr uint32_t min_struct_size = 8;
constexpr uint32_t max_struct_size = 4096;

// A size that is no multiple of the alignment could end inside a pointer.
uint32_t struct_size_of(const void* theirs, size_t alignment, const char* name) {
    uint32_t size = 0;
    std::memcpy(&size, theirs, sizeof size);
    if (size < min_struct_size || size > max_struct_size || size % alignment != 0) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "`{}` has struct_size {}; set it to the structure's size",
             name, size);
    }
    return size;
}

}  // namespace

vnpu_status report_current_error() noexcept {
    return guard([] { throw current_error(); });
}

std::span<const std::byte> required_bytes(const void* data, size_t size, const char* name) {
    if (!data && size != 0) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "`{}` is null", name);
    }
    return {static_cast<const std::byte*>(data), size};
}

void check_flags(uint32_t flags, uint32_t known) {
    if (flags & ~known) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "this call does not take flags {:#x}", flags & ~known);
    }
}

void detail::read_sized(void* ours, size_t size, size_t alignment, const void* theirs,
                        const char* name) {
    const uint32_t their_size = struct_size_of(theirs, alignment, name);
    const auto* bytes = static_cast<const unsigned char*>(theirs);
    size = std::min<size_t>(size, their_size);
    if (std::any_of(bytes + size, bytes + their_size, [](unsigned char b) { return b != 0; })) {
        fail(VNPU_ERROR_UNSUPPORTED, "`{}` sets a field that this version of libvnpu does not know",
             name);
    }
    std::memcpy(ours, theirs, size);
}

void detail::write_sized(const void* ours, size_t size, size_t alignment, void* theirs,
                         const char* name) {
    const uint32_t their_size = struct_size_of(theirs, alignment, name);
    std::memset(theirs, 0, their_size);
    std::memcpy(theirs, ours, std::min<size_t>(size, their_size));
    std::memcpy(theirs, &their_size, sizeof their_size);
}

}  // namespace vnpu::runtime
