// SPDX-License-Identifier: MIT
#include "core/run_control.h"

namespace vnpu::core {

bool RunControl::lets_run(ThreadId thread) const {
    return !wants_attention() &&
           (plan_.run_all || thread == plan_.step || plan_.run.contains(thread));
}

cpu::Stop RunControl::run_watched(ThreadId thread, cpu::Interpreter& interpreter, cpu::Hart& hart,
                                  int64_t& budget) {
    while (budget > 0 && lets_run(thread)) {
        const bool stepping = thread == plan_.step;
        if (!stepping && !plan_.quiet && breakpoints.contains(hart.pc)) {
            try_halt({thread, Halt::Reason::breakpoint});
            break;
        }
        int64_t one = 1;
        const cpu::Stop stop = interpreter.run(hart, one);
        budget -= 1 - one;
        // The caller finishes a custom instruction before the slice ends, and so before the
        // debugger looks.
        if (stepping) {
            try_halt({thread, Halt::Reason::step});
        }
        if (stop.reason != cpu::StopReason::budget) {
            return stop;
        }
    }
    return {};
}

bool RunControl::show_fault(ThreadId thread) {
    return lets_run(thread) && !plan_.quiet && try_halt({thread, Halt::Reason::fault});
}

void RunControl::note_dispatch() {
    if (attached_) {
        new_dispatch_ = true;
        host_.request_service();
    }
}

bool RunControl::try_halt(const Halt& halt) {
    if (halted_.exchange(true)) {
        return false;
    }
    halt_ = halt;
    host_.request_service();
    return true;
}

void RunControl::set_attached(bool attached) {
    attached_ = attached;
    breakpoints.clear();
    forget_dispatch();
    resume({});
}

void RunControl::resume(Plan plan) {
    plan_ = std::move(plan);
    halted_ = false;
    if (wants_attention()) {
        host_.request_service();
    }
}

}  // namespace vnpu::core
