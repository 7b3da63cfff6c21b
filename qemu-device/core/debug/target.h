// SPDX-License-Identifier: MIT
// The chip's threads and memory, as a debugger sees them. For the owner, while the pool is held.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/chip.h"
#include "core/run_control.h"

namespace vnpu::core {

class DebugTarget {
public:
    enum class Activity : uint8_t { runnable, waiting, idle };

    explicit DebugTarget(Chip& chip) : chip_(chip) {}

    // The control core, and the threads of the blocks in progress that have not exited.
    std::vector<ThreadId> live_threads() const;

    // Null if the chip has no such thread. The rest need one that it has.
    cpu::Hart* hart(ThreadId thread) const;
    Activity activity(ThreadId thread) const;
    std::string describe(ThreadId thread) const;

    // GDB takes all threads to share their memory, so each also sees the SRAM and the address space
    // of the latest dispatch. Returns how many bytes were moved.
    uint64_t access(ThreadId thread, uint64_t address, std::span<std::byte> bytes,
                    Access direction) const;

    uint64_t code_object_address() const { return chip_.compute().dispatch().command.code_object; }

private:
    std::span<std::byte> translate(ThreadId thread, uint64_t address, uint64_t size,
                                   Access direction) const;
    Tile& tile_of(ThreadId thread) const;

    Chip& chip_;
};

}  // namespace vnpu::core
