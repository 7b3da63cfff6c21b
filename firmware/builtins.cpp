// SPDX-License-Identifier: MIT
// The two library functions that the compiler calls by itself.
#include <stddef.h>
#include <stdint.h>

namespace {

// The control core takes any alignment at full speed.
using Word [[gnu::may_alias]] = uint64_t;

}  // namespace

extern "C" void* memcpy(void* destination, const void* source, size_t size) {
    auto* to = static_cast<char*>(destination);
    const auto* from = static_cast<const char*>(source);
    for (; size >= sizeof(Word); size -= sizeof(Word), to += sizeof(Word), from += sizeof(Word)) {
        *reinterpret_cast<Word*>(to) = *reinterpret_cast<const Word*>(from);
    }
    while (size-- != 0) {
        *to++ = *from++;
    }
    return destination;
}

extern "C" void* memset(void* destination, int value, size_t size) {
    auto* to = static_cast<char*>(destination);
    const Word word = static_cast<uint8_t>(value) * 0x0101010101010101ull;
    for (; size >= sizeof(Word); size -= sizeof(Word), to += sizeof(Word)) {
        *reinterpret_cast<Word*>(to) = word;
    }
    while (size-- != 0) {
        *to++ = static_cast<char>(value);
    }
    return destination;
}
