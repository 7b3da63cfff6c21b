// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

namespace vnpu::datapath {

// Rounds to nearest, with denormals and with traps off, while it lives. Then it gives the caller
// its modes and flags back.
class FloatEnvironment {
public:
    FloatEnvironment(const FloatEnvironment&) = delete;
    FloatEnvironment& operator=(const FloatEnvironment&) = delete;

#if defined(__x86_64__)
    FloatEnvironment() : saved_(__builtin_ia32_stmxcsr()) {
        constexpr uint32_t mask_exceptions = 0x1f80;
        __builtin_ia32_ldmxcsr(mask_exceptions);
    }

    // Whether the instruction has met a denormal, on a host where that may take microcode.
    static bool may_be_slowed() {
        constexpr uint32_t denormal_or_underflow = 0x12;
        return (__builtin_ia32_stmxcsr() & denormal_or_underflow) != 0;
    }

    ~FloatEnvironment() { __builtin_ia32_ldmxcsr(saved_); }

private:
    uint32_t saved_;
#elif defined(__aarch64__)
    FloatEnvironment() {
        asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control_), "=r"(status_));
        asm volatile("msr fpcr, xzr" : : : "memory");
    }

    static bool may_be_slowed() { return false; }

    ~FloatEnvironment() {
        asm volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(control_), "r"(status_) : "memory");
    }

private:
    uint64_t control_;
    uint64_t status_;
#else
#error "vnpu runs on x86-64 and arm64 hosts"
#endif
};

}  // namespace vnpu::datapath
