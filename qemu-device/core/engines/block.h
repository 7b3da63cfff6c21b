// SPDX-License-Identifier: MIT
// The hardware threads of one tile, running one block of a grid.
#pragma once

#include <array>
#include <utility>

#include "core/engines/dispatch.h"
#include "core/memory/footprint.h"
#include "core/memory/tile_memory.h"
#include "cpu/interpreter.h"
#include "datapath/datapath.h"

namespace vnpu::core {

class Block final : private cpu::Bus, private datapath::Memory {
public:
    enum class Step : uint8_t { running, finished, interrupted, faulted };

    struct Usage {
        uint64_t instructions = 0;
        uint64_t tensor_operations = 0;
        uint64_t tensor_bytes = 0;
    };

    enum class Thread : uint8_t { runnable, at_barrier, exited };

    // All that preemption saves, but for the scratchpad.
    struct State {
        uint64_t index;
        uint64_t current;
        uint64_t slices;
        Footprint footprint;  // once it is watched
        std::array<Thread, VNPU_TILE_MAX_THREADS> threads;
        std::array<cpu::Hart, VNPU_TILE_MAX_THREADS> harts;
    };

    Block(const Fabric& fabric, const Dispatch& dispatch, TileMemory& memory, unsigned tile);

    void start(uint64_t index);

    // As the block goes on into another slice.
    void note_slice();

    // Whether a block has ended or reached new memory since the last call.
    bool take_progress() { return std::exchange(progressed_, false); }

    // Runs one thread for a short turn, charging `budget` in instructions or their equal in time.
    Step step(datapath::Datapath& datapath, int64_t& budget, Usage& usage);

    // After Step::faulted, the fault. Otherwise only where the block is.
    vnpu_fault report() const;

    ThreadId thread_id() const { return tile_thread(tile_, state_.current); }
    State& state() { return state_; }
    uint64_t state_size() const;

    // After state() was overwritten from memory that the guest controls. False if it is invalid.
    bool resume();

    cpu::Interpreter& interpreter() { return interpreter_; }

private:
    cpu::Window map(uint64_t address, Access access) override;
    bool read_csr(uint32_t number, uint64_t& value) override;
    std::span<std::byte> translate(uint64_t address, uint64_t size, bool write) override;

    bool is_watched() const;
    void note_access(uint64_t address, bool write);

    Step execute_control(const cpu::Stop& stop);
    Step execute_tensor(const cpu::Stop& stop, datapath::Datapath& datapath, int64_t& budget,
                        Usage& usage);
    Step switch_thread();
    Step fail(const vnpu_fault& fault);
    cpu::Hart& hart() { return state_.harts[state_.current]; }

    const Fabric& fabric_;
    const Dispatch& dispatch_;
    TileMemory& memory_;
    const unsigned tile_;
    cpu::Interpreter interpreter_{*this};

    State state_{};
    Index3 position_{};  // in the grid
    int64_t turn_ = 0;   // what is left of the current thread's
    bool progressed_ = false;
    vnpu_fault fault_{};
};

}  // namespace vnpu::core
