// SPDX-License-Identifier: MIT
// The RISC-V core that runs the firmware: booting, sleeping, halting, and the injected failures.
#pragma once

#include <atomic>

#include "core/control/control_bus.h"
#include "core/fabric.h"
#include "cpu/interpreter.h"

namespace vnpu::core {

class ControlCore {
public:
    struct BootImage {
        uint64_t address = 0;
        uint64_t size = 0;
        uint64_t argument = 0;
    };

    ControlCore(Fabric& fabric, ComputeEngine& compute, CopyEngine& copy);

    // For the owner. boot() is false unless the core is off.
    bool boot(const BootImage& image);
    void stall_until(uint64_t time);
    void crash();
    // False unless the address is a multiple of 8, and not 0.
    bool write_astray(uint64_t address);
    vnpu_core_state state() const { return state_; }
    vnpu_fault halt_record() const { return state_ == VNPU_CORE_HALTED ? halt_ : vnpu_fault{}; }

    // For a debugger, while the pool is held.
    cpu::Hart& hart() { return hart_; }
    bool is_asleep() const { return waiting_for_event_; }

    void run(Slice& slice);

private:
    bool load_image(Slice& slice);
    bool make_stray_write(Slice& slice);
    void retry_or_halt(Slice& slice);
    void execute(Slice& slice);
    void enter_state(vnpu_core_state state);
    void halt(const vnpu_fault& fault);
    void sleep_until(uint64_t time);

    Fabric& fabric_;
    ControlBus bus_;
    cpu::Interpreter interpreter_{bus_};
    cpu::Hart hart_{};
    BootImage image_;
    bool loaded_ = false;
    bool waiting_for_event_ = false;
    uint64_t alarm_ = never;  // as the pool knows it
    vnpu_fault halt_{};

    std::atomic<vnpu_core_state> state_{VNPU_CORE_OFF};
    std::atomic<uint64_t> stalled_until_{0};
    std::atomic<bool> crash_requested_{false};
    std::atomic<uint64_t> stray_address_{0};
};

}  // namespace vnpu::core
