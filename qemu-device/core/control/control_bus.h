// SPDX-License-Identifier: MIT
// The control core's address map: SRAM, the local registers and the window on address space 0.
#pragma once

#include <array>

#include "core/engines/compute_engine.h"
#include "core/engines/copy_engine.h"
#include "core/fabric.h"
#include "core/memory/tlb.h"
#include "cpu/interpreter.h"

namespace vnpu::core {

class ControlBus final : public cpu::Bus {
public:
    ControlBus(Fabric& fabric, ComputeEngine& compute, CopyEngine& copy);

    // Everything below happens within a slice of the control core.
    void enter(Slice& slice) { slice_ = &slice; }

    cpu::Window map(uint64_t address, Access access) override;
    bool load_register(uint64_t address, unsigned size, uint64_t& value) override;
    bool store_register(uint64_t address, unsigned size, uint64_t value) override;
    bool read_csr(uint32_t number, uint64_t& value) override;

    const AccessFailure& failure() const { return failure_; }
    Tlb& firmware_space() { return firmware_space_; }

    // What the firmware has written to VNPU_LOCAL_TIMER and VNPU_LOCAL_READY.
    uint64_t timer = never;
    bool ready = false;

private:
    bool store_engine_register(uint64_t offset, uint64_t value);
    bool transfer(uint64_t descriptor_address, Access direction);

    Fabric& fabric_;
    ComputeEngine& compute_;
    const std::array<Engine*, VNPU_ENGINE_COUNT> engines_;
    Tlb firmware_space_;
    Tlb job_space_;
    AccessFailure failure_;
    Slice* slice_ = nullptr;
};

}  // namespace vnpu::core
