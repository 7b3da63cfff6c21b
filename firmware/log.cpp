// SPDX-License-Identifier: MIT
#include "log.h"

#include "hardware.h"

namespace vnpu::firmware {
namespace {

vnpu_fw_log* header;
uint64_t capacity;
uint64_t written;

void put(char character) {
    if (header != nullptr) {
        reinterpret_cast<char*>(header + 1)[written++ & (capacity - 1)] = character;
    }
}

void put_number(uint64_t number, unsigned base, unsigned least_digits = 1) {
    char digits[20];
    unsigned count = 0;
    for (; number != 0 || count < least_digits; number /= base) {
        digits[count++] = "0123456789abcdef"[number % base];
    }
    while (count != 0) {
        put(digits[--count]);
    }
}

}  // namespace

void open_log(const vnpu_fw_boot_arguments& arguments) {
    capacity = arguments.log_capacity;
    if (arguments.log_address != 0 && capacity != 0 && (capacity & (capacity - 1)) == 0) {
        header = shared<vnpu_fw_log>(arguments.log_address);
        written = header->written;
    }
}

namespace detail {

void begin_line() {
    const uint64_t microseconds = read_time() / 1000;
    put('[');
    put_number(microseconds / 1'000'000, 10);
    put('.');
    put_number(microseconds % 1'000'000, 10, 6);
    append("] ");
}

void append(const char* text) {
    while (*text != '\0') {
        put(*text++);
    }
}

void append(uint64_t number) {
    put_number(number, 10);
}

void append(Hex number) {
    append("0x");
    put_number(number.value, 16);
}

void end_line() {
    put('\n');
    if (header != nullptr) {
        publish(header->written, written);
    }
}

}  // namespace detail
}  // namespace vnpu::firmware
