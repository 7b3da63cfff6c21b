// SPDX-License-Identifier: MIT
// The log that the driver shows in debugfs and in crash dumps.
#pragma once

#include <vnpu/hw/firmware.h>

namespace vnpu::firmware {

void open_log(const vnpu_fw_boot_arguments& arguments);

struct Hex {
    uint64_t value;
};

namespace detail {
void begin_line();
void append(const char* text);
void append(uint64_t number);
void append(Hex number);
void end_line();
}  // namespace detail

// Writes one line, stamped with the time.
template <typename... Parts>
void log(const Parts&... parts) {
    detail::begin_line();
    (detail::append(parts), ...);
    detail::end_line();
}

}  // namespace vnpu::firmware
