// SPDX-License-Identifier: MIT
// How printf's arguments travel from a tile to the runtime, which formats them. Valid on both.
#pragma once

#include <stdint.h>

// The variable in which the loader stores the buffer's address, if the module has it.
#define VNPU_PRINT_SYMBOL "vnpu_print_buffer"

namespace vnpu::print {

// A ring of words follows this header. Positions count words and never wrap.
//
// A record is a record_header(), the format, and the arguments in the order that the format uses
// them. A number is one word. A string is its length, and then its bytes padded to whole words.
// The runtime zeroes words before it counts them as consumed.
struct BufferHeader {
    uint64_t capacity;  // in words
    uint64_t reserved;  // threads claim the words from here on
    uint64_t consumed;
    uint64_t dropped;  // how many records found no room
    uint64_t unused[4];
};

enum class RecordState : uint8_t { writing = 1, complete = 2, printed = 3 };

// `size` counts words, the header included.
constexpr uint64_t record_header(uint64_t size, RecordState state) {
    return size << 8 | static_cast<uint8_t>(state);
}

// What follows a '%'. Both sides read it alike, and so agree on the arguments.
struct Conversion {
    static constexpr int absent = -1;
    static constexpr int from_argument = -2;
    static constexpr int max_number = 1 << 16;

    // `text` is just past the '%'.
    constexpr explicit Conversion(const char* text) : flags(text), end(text) {
        while (*end == '-' || *end == '+' || *end == ' ' || *end == '#' || *end == '0') {
            ++end;
        }
        flags_end = end;
        width = read_number(absent);
        if (*end == '.') {
            ++end;
            precision = read_number(0);
        }
        for (; *end == 'h'; ++end) {
            bits = bits == 32 ? 16 : 8;
        }
        for (; *end == 'l' || *end == 'j' || *end == 'z' || *end == 't'; ++end) {
            bits = 64;
        }
        letter = *end;
        end += letter != '\0';
    }

    constexpr bool has_value() const { return letter != '%' && letter != '\0'; }
    constexpr bool is_string() const { return letter == 's' && bits == 32; }

    const char* flags;
    const char* flags_end = nullptr;
    const char* end;
    int width = absent;
    int precision = absent;
    unsigned bits = 32;  // of an integer
    char letter = '\0';

private:
    constexpr int read_number(int otherwise) {
        if (*end == '*') {
            ++end;
            return from_argument;
        }
        const char* const start = end;
        int number = 0;
        for (; *end >= '0' && *end <= '9'; ++end) {
            number = number * 10 + (*end - '0');
            number = number < max_number ? number : max_number;
        }
        return end == start ? otherwise : number;
    }
};

}  // namespace vnpu::print
