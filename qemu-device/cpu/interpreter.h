// SPDX-License-Identifier: MIT
// The RISC-V interpreter (RV64IMAFD, Zfh, Zicsr, Zifencei) behind the control core and the tiles.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace vnpu::cpu {

// One hardware thread. Plain data: preemption saves it to guest memory and restores whatever
// comes back, so the interpreter is safe with any bit pattern here.
struct Hart {
    std::array<uint64_t, 32> x;
    std::array<uint64_t, 32> f;
    uint64_t pc;
    uint64_t fcsr;
};

enum class Access : uint8_t { read, write, execute };

// Addresses [base, base + size) are host bytes starting at `data`.
struct Window {
    uint64_t base = 0;
    uint64_t size = 0;
    std::byte* data = nullptr;
};

// What surrounds a core. Other cores and the guest may change its memory at any time.
class Bus {
public:
    virtual ~Bus() = default;

    // A window that holds `address` and allows `access`, or an empty one. It stays valid until
    // Interpreter::forget_windows(), and `data` is aligned as `base` is, up to 16 bytes.
    virtual Window map(uint64_t address, Access access) = 0;

    // Tried when map() has no window. False faults.
    virtual bool load_register(uint64_t /*address*/, unsigned /*size*/, uint64_t& /*value*/) {
        return false;
    }
    virtual bool store_register(uint64_t /*address*/, unsigned /*size*/, uint64_t /*value*/) {
        return false;
    }

    // Any CSR but the floating-point ones. All are read-only; false makes the read illegal.
    virtual bool read_csr(uint32_t number, uint64_t& value) = 0;
};

enum class StopReason : uint8_t {
    budget,
    custom,  // opcode custom-0 or custom-1, for the caller to execute
    wait_for_interrupt,
    breakpoint,
    illegal_instruction,
    misaligned,    // a jump or an atomic; plain loads and stores may have any alignment
    access_fault,  // the bus refused
};

// Unless the budget ran out, pc is left at the stopping instruction, which has had no effect. The
// caller may run it again or step over it.
struct Stop {
    StopReason reason = StopReason::budget;
    Access access = Access::read;
    uint32_t instruction = 0;
    uint64_t address = 0;
};

// The caches of one core, shared by its harts. One host thread uses it at a time.
class Interpreter {
public:
    explicit Interpreter(Bus& bus);
    ~Interpreter();

    // Subtracts the instructions retired from `budget` and stops once that is zero or less. The
    // host's floating-point rounding mode is left as it was.
    Stop run(Hart& hart, int64_t& budget);

    // Drops the windows for loads and stores. Cheap enough for every dispatch.
    void forget_windows();

    // Drops decoded instructions, and windows with them.
    void forget_code();

private:
    class Engine;
    std::unique_ptr<Engine> engine_;
};

}  // namespace vnpu::cpu
