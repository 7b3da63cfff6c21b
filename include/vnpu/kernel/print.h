// SPDX-License-Identifier: MIT
// printf. A thread stores the format and the arguments, and the runtime makes the text.
#pragma once

#include <stdarg.h>

#include <vnpu/kernel/print_buffer.h>

extern "C" {
inline vnpu::print::BufferHeader* volatile vnpu_print_buffer;
}

namespace vnpu::kernel {

// As C's, without %n, long double and wide strings. The text of one call stays together, and
// reaches standard output when the host next waits for work. Returns 0, or -1 if the buffer was
// full.
[[gnu::format(printf, 1, 2), gnu::leaf]] int printf(const char* format, ...);

}  // namespace vnpu::kernel
