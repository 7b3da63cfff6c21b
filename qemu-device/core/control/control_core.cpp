// SPDX-License-Identifier: MIT
#include "core/control/control_core.h"

#include <vnpu/hw/registers.h>

#include "core/riscv.h"

namespace vnpu::core {
namespace {

// Short, as the engines that the firmware starts wait for the end of its slice.
constexpr int64_t slice_instructions = 10'000;

}  // namespace

ControlCore::ControlCore(Fabric& fabric, ComputeEngine& compute, CopyEngine& copy)
    : fabric_(fabric), bus_(fabric, compute, copy) {}

bool ControlCore::boot(const BootImage& image) {
    if (state_ != VNPU_CORE_OFF) {
        return false;
    }
    image_ = image;
    enter_state(VNPU_CORE_BOOTING);
    fabric_.pool.wake(control_task);
    return true;
}

void ControlCore::stall_until(uint64_t time) {
    stalled_until_ = time;
    fabric_.pool.wake(control_task);
}

void ControlCore::crash() {
    crash_requested_ = true;
    fabric_.pool.wake(control_task);
}

bool ControlCore::write_astray(uint64_t address) {
    if (address == 0 || address % sizeof(uint64_t) != 0) {
        return false;
    }
    stray_address_ = address;
    fabric_.pool.wake(control_task);
    return true;
}

void ControlCore::run(Slice& slice) {
    if (const vnpu_core_state state = state_; state == VNPU_CORE_OFF || state == VNPU_CORE_HALTED) {
        return;
    }
    if (slice.start_time >= alarm_) {
        alarm_ = never;
    }
    if (crash_requested_) {
        halt({.cause = VNPU_FAULT_INJECTED});
        return;
    }
    if (const uint64_t stall_end = stalled_until_; slice.start_time < stall_end) {
        sleep_until(stall_end);
        return;
    }

    const Tlb::Open open(bus_.firmware_space());
    if (bus_.firmware_space().select(VNPU_FW_SPACE)) {
        interpreter_.forget_code();
    }
    if ((loaded_ || load_image(slice)) && make_stray_write(slice)) {
        execute(slice);
        sleep_until(bus_.timer);
    }
}

bool ControlCore::load_image(Slice& slice) {
    if (image_.size == 0 || image_.size > VNPU_FW_MAX_PAYLOAD) {
        halt({.cause = VNPU_FAULT_BAD_STATE});
        return false;
    }
    if (!bus_.firmware_space().read(image_.address, fabric_.sram.data(), image_.size)) {
        retry_or_halt(slice);
        return false;
    }
    hart_.pc = VNPU_SRAM_BASE;
    hart_.x[register_a0] = image_.argument;
    loaded_ = true;
    return true;
}

bool ControlCore::make_stray_write(Slice& slice) {
    uint64_t address = stray_address_;
    if (address == 0) {
        return true;
    }
    constexpr uint64_t ones = ~uint64_t{0};
    if (!bus_.firmware_space().write(address, &ones, sizeof(ones))) {
        retry_or_halt(slice);
        return false;
    }
    stray_address_.compare_exchange_strong(address, 0);
    return true;
}

void ControlCore::retry_or_halt(Slice& slice) {
    const auto& failure = bus_.firmware_space().failure();
    if (failure.interrupted()) {
        slice.wake(control_task);
    } else {
        halt(failure.record());
    }
}

void ControlCore::execute(Slice& slice) {
    if (slice.start_time >= bus_.timer) {
        bus_.timer = never;
        fabric_.events.raise(VNPU_EVENT_TIMER);
    }
    if (waiting_for_event_ && !fabric_.events.any()) {
        return;
    }
    bus_.enter(slice);
    int64_t budget = slice_instructions;
    const cpu::Stop stop = fabric_.run_control.run(control_thread, interpreter_, hart_, budget);
    fabric_.counters.add(VNPU_COUNTER_FIRMWARE_INSTRUCTIONS, slice_instructions - budget);
    if (bus_.ready && state_ == VNPU_CORE_BOOTING) {
        enter_state(VNPU_CORE_READY);
    }

    waiting_for_event_ = stop.reason == cpu::StopReason::wait_for_interrupt;
    if (waiting_for_event_) {
        hart_.pc += sizeof(uint32_t);
    } else if (stop.reason != cpu::StopReason::budget) {
        const vnpu_fault fault = fault_for_stop(stop, bus_.failure());
        if (fault.cause != VNPU_FAULT_NONE) {
            halt(fault);
            return;
        }
    }
    if (!waiting_for_event_ || fabric_.events.any()) {
        slice.wake(control_task);
    }
}

void ControlCore::enter_state(vnpu_core_state state) {
    fabric_.host.trace(VNPU_TRACE_CORE_STATE, state, hart_.pc);
    state_ = state;
    if (state != VNPU_CORE_BOOTING) {
        fabric_.interrupts.raise(VNPU_INTERRUPT_STATE);
    }
}

void ControlCore::halt(const vnpu_fault& fault) {
    halt_ = fault;
    halt_.pc = hart_.pc;
    if (fault.cause != VNPU_FAULT_INJECTED) {
        fabric_.host.guest_error("the control core halted at this pc", hart_.pc);
    }
    enter_state(VNPU_CORE_HALTED);
}

void ControlCore::sleep_until(uint64_t time) {
    if (time != alarm_) {
        alarm_ = time;
        fabric_.pool.wake_at(control_task, time);
    }
}

}  // namespace vnpu::core
