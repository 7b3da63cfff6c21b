// SPDX-License-Identifier: MIT
// printf takes longer to compile than most kernels do, so it comes ready compiled.
#include <stdarg.h>
#include <stdint.h>

#include <vnpu/kernel/atomic.h>
#include <vnpu/kernel/print.h>

namespace vnpu::kernel {
namespace {

// Stores words from `position` up to `end`, and only counts any more.
struct RecordWriter {
    uint64_t& word_at(uint64_t index) const {
        return reinterpret_cast<uint64_t*>(buffer + 1)[index % buffer->capacity];
    }

    void put(uint64_t word) {
        if (position < end) {
            word_at(position) = word;
        }
        ++position;
    }

    void put_string(const char* text, uint64_t limit) {
        text = text != nullptr ? text : "(null)";
        uint64_t length = 0;
        while (length < limit && text[length] != '\0') {
            ++length;
        }
        put(length);
        for (uint64_t first = 0; first < length; first += 8) {
            uint64_t word = 0;
            for (uint64_t i = 0; i < 8 && first + i < length && position < end; ++i) {
                word |= uint64_t{static_cast<unsigned char>(text[first + i])} << 8 * i;
            }
            put(word);
        }
    }

    // In lp64d every variadic argument is one integer register or stack slot, a double too.
    void put_call(const char* format, va_list arguments) {
        using print::Conversion;
        put_string(format, UINT64_MAX);
        while (*format != '\0') {
            if (*format++ != '%') {
                continue;
            }
            const Conversion conversion(format);
            format = conversion.end;
            if (conversion.width == Conversion::from_argument) {
                put(va_arg(arguments, int));
            }
            int precision = conversion.precision;
            if (precision == Conversion::from_argument) {
                put(precision = va_arg(arguments, int));
            }
            if (conversion.is_string()) {
                put_string(va_arg(arguments, const char*), precision < 0 ? UINT64_MAX : precision);
            } else if (conversion.has_value()) {
                put(va_arg(arguments, uint64_t));
            }
        }
    }

    print::BufferHeader* buffer;
    uint64_t position = 0;
    uint64_t end = 0;
};

// Claims `size` words for the writer. False if the ring lacks them.
bool reserve_record(RecordWriter& writer, uint64_t size) {
    print::BufferHeader& buffer = *writer.buffer;
    for (uint64_t start = atomic_load(&buffer.reserved);;) {
        if (start + size > atomic_load(&buffer.consumed) + buffer.capacity) {
            atomic_add(&buffer.dropped, 1);
            return false;
        }
        const uint64_t found = atomic_compare_exchange(&buffer.reserved, start, start + size);
        if (found == start) {
            writer.position = start;
            writer.end = start + size;
            return true;
        }
        start = found;
    }
}

}  // namespace

int printf(const char* format, ...) {
    RecordWriter writer{vnpu_print_buffer};
    va_list arguments;
    va_start(arguments, format);
    writer.put_call(format, arguments);
    va_end(arguments);

    const uint64_t size = writer.position + 1;
    if (!reserve_record(writer, size)) {
        return -1;
    }
    uint64_t* const header = &writer.word_at(writer.position++);
    atomic_store(header, print::record_header(size, print::RecordState::writing));
    memory_fence();
    va_start(arguments, format);
    writer.put_call(format, arguments);
    va_end(arguments);
    atomic_store(header, print::record_header(size, print::RecordState::complete));
    return 0;
}

}  // namespace vnpu::kernel
