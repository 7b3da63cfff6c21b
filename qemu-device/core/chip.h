// SPDX-License-Identifier: MIT
// All the state that a reset discards, and the registers through which the host reaches it.
#pragma once

#include "core/control/control_core.h"
#include "core/engines/compute_engine.h"
#include "core/engines/copy_engine.h"
#include "core/fabric.h"

namespace vnpu::core {

class Chip {
public:
    explicit Chip(const Surroundings& surroundings);

    void run(unsigned task, Slice& slice);

    // For the owner. `offset` is a multiple of 8.
    uint64_t read(uint64_t offset);
    void write(uint64_t offset, uint64_t value);
    bool inject(uint64_t kind, uint64_t argument);

    Fabric& fabric() { return fabric_; }
    ControlCore& control() { return control_; }
    ComputeEngine& compute() { return compute_; }
    Tlb& debug_tlb() { return debug_tlb_; }

private:
    uint64_t read_array(uint64_t offset);
    void write_array(uint64_t offset, uint64_t value);
    bool check_clear_size(uint64_t size);
    void discard_vram(uint64_t size);
    void signal(vnpu_event event);

    Fabric fabric_;
    ComputeEngine compute_{fabric_};
    CopyEngine copy_{fabric_};
    ControlCore control_{fabric_, compute_, copy_};
    Tlb debug_tlb_{fabric_.mmu};

    ControlCore::BootImage boot_;
    uint64_t clear_offset_ = 0;
    uint64_t inject_argument_ = 0;
};

}  // namespace vnpu::core
