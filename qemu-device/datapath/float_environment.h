// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

namespace vnpu::datapath {

enum class Denormals : uint8_t { keep, flush };

// Rounds to nearest with traps off while it lives, then gives the caller its modes and flags back.
// Flushing keeps multiply-adds within the work limit on hosts where a denormal takes microcode.
class FloatEnvironment {
public:
    FloatEnvironment(const FloatEnvironment&) = delete;
    FloatEnvironment& operator=(const FloatEnvironment&) = delete;

#if defined(__x86_64__)
    explicit FloatEnvironment(Denormals denormals) : saved_(__builtin_ia32_stmxcsr()) {
        constexpr uint32_t kMaskExceptions = 0x1f80;
        constexpr uint32_t kFlushInputsAndResults = 0x8040;
        __builtin_ia32_ldmxcsr(kMaskExceptions |
                               (denormals == Denormals::flush ? kFlushInputsAndResults : 0));
    }

    ~FloatEnvironment() { __builtin_ia32_ldmxcsr(saved_); }

private:
    uint32_t saved_;
#elif defined(__aarch64__)
    explicit FloatEnvironment(Denormals denormals) {
        constexpr uint64_t kFlush = uint64_t{1} << 24;
        asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control_), "=r"(status_));
        asm volatile("msr fpcr, %0" : : "r"(denormals == Denormals::flush ? kFlush : 0) : "memory");
    }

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
