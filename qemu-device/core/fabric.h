// SPDX-License-Identifier: MIT
// What the blocks of the chip share.
#pragma once

#include <span>
#include <vector>

#include <vnpu/hw/isa.h>

#include "core/atomics.h"
#include "core/control/thermal.h"
#include "core/host.h"
#include "core/memory/local_memory.h"
#include "core/memory/mmu.h"
#include "core/memory/system_memory.h"
#include "core/run_control.h"
#include "core/signals.h"
#include "core/worker_pool.h"

namespace vnpu::datapath {
class Datapath;
}

namespace vnpu::core {

// The part that a reset leaves alone.
struct Surroundings {
    unsigned generation;
    unsigned tiles;
    std::span<std::byte> vram;
    const Host& host;
    WorkerPool& pool;
    Thermal& thermal;
    RunControl& run_control;
    std::vector<datapath::Datapath*> datapaths;  // one for each worker

    uint64_t scratchpad_size() const {
        return generation == 1 ? VNPU_GEN1_SCRATCHPAD_SIZE : VNPU_GEN2_SCRATCHPAD_SIZE;
    }
};

struct Fabric : Surroundings {
    explicit Fabric(const Surroundings& surroundings) : Surroundings(surroundings) {}

    // The SRAM at an address that the firmware gave. Null unless all of it is there.
    std::byte* sram_range(uint64_t address, uint64_t size) const {
        return sram.range(address - VNPU_SRAM_BASE, size);
    }

    SystemMemory system_memory{host, pool};
    Mmu mmu{vram, system_memory};
    LocalMemory sram{VNPU_SRAM_SIZE};
    Interrupts interrupts{host};
    Events events;
    Doorbells doorbells;
    Mailbox mailbox;
    Counters counters;
};

}  // namespace vnpu::core
