// SPDX-License-Identifier: MIT
// Lets a debugger stop and step the cores. Breakpoints are compared with the pc, as in hardware, so
// no memory is patched; while a debugger is attached the cores run one instruction at a time.
#pragma once

#include <atomic>
#include <optional>
#include <set>

#include <vnpu/hw/isa.h>

#include "core/host.h"
#include "cpu/interpreter.h"

namespace vnpu::core {

// A hardware thread, numbered as GDB sees it.
using ThreadId = uint64_t;
constexpr ThreadId no_thread = 0;
constexpr ThreadId control_thread = 1;

constexpr ThreadId tile_thread(uint64_t tile, uint64_t thread) {
    return 2 + tile * VNPU_TILE_MAX_THREADS + thread;
}

class RunControl {
public:
    struct Halt {
        enum class Reason : uint8_t { breakpoint, step, fault };
        ThreadId thread;
        Reason reason;
    };

    // What may run until the next halt.
    struct Plan {
        ThreadId step = no_thread;
        std::set<ThreadId> run;
        bool run_all = false;
        bool quiet = false;  // only the step can halt
    };

    explicit RunControl(const Host& host) : host_(host) {}

    // For the cores. A thread that may not run stops as if out of budget.
    bool attached() const { return attached_; }
    cpu::Stop run(ThreadId thread, cpu::Interpreter& interpreter, cpu::Hart& hart,
                  int64_t& budget) {
        return attached_ ? run_watched(thread, interpreter, hart, budget)
                         : interpreter.run(hart, budget);
    }
    bool lets_run(ThreadId thread) const;

    // False if another halt came first.
    bool show_fault(ThreadId thread);

    // The debugger may need a dispatch's symbols to place breakpoints before it runs.
    void note_dispatch();

    // For the owner.
    bool wants_attention() const { return halted_ || (new_dispatch_ && watches_dispatches()); }

    // For the owner, while the pool is held.
    void set_attached(bool attached);
    void resume(Plan plan);
    std::optional<Halt> halt() const { return halted_ ? std::optional(halt_) : std::nullopt; }
    void forget_dispatch() { new_dispatch_ = false; }
    std::set<uint64_t> breakpoints;

private:
    cpu::Stop run_watched(ThreadId thread, cpu::Interpreter& interpreter, cpu::Hart& hart,
                          int64_t& budget);
    bool try_halt(const Halt& halt);
    bool watches_dispatches() const { return plan_.run_all && !plan_.quiet; }

    const Host& host_;
    bool attached_ = false;
    Plan plan_;
    std::atomic<bool> halted_{false};
    std::atomic<bool> new_dispatch_{false};
    Halt halt_{};
};

}  // namespace vnpu::core
