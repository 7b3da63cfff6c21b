// SPDX-License-Identifier: MIT
// Ending a dispatch with an error.
#pragma once

#include <stdint.h>

#include <vnpu/hw/isa.h>
#include <vnpu/kernel/abi.h>

namespace vnpu::kernel {

// Faults the context. The host's report holds `detail` (below VNPU_TRAP_ASSERT) and `address`.
[[noreturn, gnu::always_inline]] inline void trap(uint32_t detail = 0,
                                                  const void* address = nullptr) {
    asm volatile(".insn r %0, 0, %1, x0, %2, %3"
                 :
                 : "i"(VNPU_OPCODE_CONTROL), "i"(VNPU_CONTROL_TRAP), "r"(uint64_t{detail}),
                   "r"(address)
                 : "memory");
    __builtin_unreachable();
}

// The same, with a string literal for the report.
[[noreturn, gnu::always_inline]] inline void fail(const char* message) {
    trap(VNPU_TRAP_MESSAGE, message);
}

}  // namespace vnpu::kernel

#define VNPU_DETAIL_QUOTE(text)   #text
#define VNPU_DETAIL_STRING(macro) VNPU_DETAIL_QUOTE(macro)

// Checked in every build, whether or not NDEBUG is defined.
#define VNPU_ASSERT(...)                                 \
    (__builtin_expect(static_cast<bool>(__VA_ARGS__), 1) \
         ? void()                                        \
         : ::vnpu::kernel::trap(VNPU_TRAP_ASSERT,        \
                                __FILE_NAME__ ":" VNPU_DETAIL_STRING(__LINE__) ": " #__VA_ARGS__))

#ifdef NDEBUG
#define assert(...) void()
#else
#define assert VNPU_ASSERT
#endif
