// SPDX-License-Identifier: MIT
// What the control core and the tiles both need to know of RISC-V.
#pragma once

#include <vnpu/hw/fault.h>

#include "core/memory/tlb.h"
#include "cpu/interpreter.h"

namespace vnpu::core {

constexpr unsigned register_ra = 1;
constexpr unsigned register_sp = 2;
constexpr unsigned register_tp = 4;
constexpr unsigned register_a0 = 10;

inline vnpu_fault illegal(const cpu::Stop& stop) {
    return {.cause = VNPU_FAULT_ILLEGAL_INSTRUCTION, .detail = stop.instruction};
}

// The fault for a stop that the core does not handle. It has no cause if the access that stopped
// was only interrupted.
inline vnpu_fault fault_for_stop(const cpu::Stop& stop, const AccessFailure& failure) {
    switch (stop.reason) {
    case cpu::StopReason::access_fault:
        return failure.record();
    case cpu::StopReason::misaligned:
        return AccessFailure{VNPU_FAULT_MISALIGNED, stop.access, stop.address}.record();
    case cpu::StopReason::breakpoint:
        return {.cause = VNPU_FAULT_BREAKPOINT};
    default:
        return illegal(stop);
    }
}

}  // namespace vnpu::core
