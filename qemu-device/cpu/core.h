// SPDX-License-Identifier: MIT
// What the instruction handlers share.
//
// An instruction is decoded when it is first reached, into an Op that points to its handler. Each
// handler ends in a tail call to the next, so the interpreter's state stays in host registers and
// every handler has an indirect branch of its own for the host to predict. The program counter is
// not kept: it follows from the Op's place in its page.
#pragma once

#include <cstdint>
#include <type_traits>

#include "cpu/code_cache.h"
#include "cpu/interpreter.h"
#include "cpu/memory.h"
#include "cpu/op.h"

// Hands over from one handler to another, without growing the host's stack.
#if __has_cpp_attribute(clang::musttail)
#define VNPU_CPU_GOTO(handler, op) [[clang::musttail]] return (handler)(core, op, hart, budget)
#define VNPU_CPU_LONGEST_CHAIN     INT64_MAX
#else
// The optimiser may make a jump of this call, or may not. So only a few follow each other.
#define VNPU_CPU_GOTO(handler, op) return (handler)(core, op, hart, budget)
#define VNPU_CPU_LONGEST_CHAIN     512
#endif

namespace vnpu::cpu {

// What lr saw. sc succeeds if the memory still holds that value.
struct Reservation {
    const Hart* owner = nullptr;
    uint64_t address = 0;
    uint64_t value = 0;
    unsigned size = 0;
};

struct Core {
    explicit Core(Bus& bus);

    // Ends the run at `op`, which has had no effect.
    void halt(const Op* op, Hart& hart, int64_t budget, StopReason reason,
              Access access = Access::read, uint64_t address = 0);

    Memory memory;
    CodePage* page = nullptr;  // holds the running Op
    bool host_float_usable = false;
    Reservation reservation;
    Stop stop;
    int64_t budget_left = 0;
    CodeCache code;
};

// Each of these returns an Op whose handler is null if the word is not an instruction.
Op decode_integer(Word word);
Op decode_load_store(Word word);
Op decode_atomic(Word word);
Op decode_floating(Word word);
Op decode_jump(Word word, uint64_t pc);
Op decode_system(Word word);

void out_of_budget(Core& core, Op* op, Hart& hart, int64_t budget);

// Continues at hart.pc, which is aligned. Ignores `op`.
void resume(Core& core, Op* op, Hart& hart, int64_t budget);

// Counts the instruction that has just finished, and continues at `op`.
[[gnu::always_inline]] inline void retire(Core& core, Op* op, Hart& hart, int64_t budget) {
    if (--budget == 0) [[unlikely]] {
        VNPU_CPU_GOTO(out_of_budget, op);
    }
    VNPU_CPU_GOTO(op->handler, op);
}

// The same, but continues at hart.pc, which may be in any page.
[[gnu::always_inline]] inline void retire_to_pc(Core& core, Op* op, Hart& hart, int64_t budget) {
    CodePage* page = core.code.find_quickly(hart.pc);
    if (page == nullptr) [[unlikely]] {
        --budget;
        VNPU_CPU_GOTO(resume, op);
    }
    core.page = page;
    VNPU_CPU_GOTO(retire, page->op_at(hart.pc));
}

template <StopReason reason>
void stop_with(Core& core, Op* op, Hart& hart, int64_t budget) {
    core.halt(op, hart, budget, reason);
}

constexpr Handler illegal = stop_with<StopReason::illegal_instruction>;

// Restoring x0 is cheaper than testing for it.
inline void set_register(Hart& hart, uint8_t number, uint64_t value) {
    hart.x[number] = value;
    hart.x[0] = 0;
}

template <typename T>
constexpr uint64_t sign_extend(T value) {
    return static_cast<int64_t>(static_cast<std::make_signed_t<T>>(value));
}

// A value narrower than its floating-point register has all ones above it.
template <typename Bits>
constexpr uint64_t nan_box(Bits value) {
    return value | ~uint64_t{static_cast<Bits>(~Bits{0})};
}

constexpr uint64_t fflags_mask = 0x1f;
constexpr unsigned frm_shift = 5;
constexpr uint64_t fcsr_mask = 0xff;

}  // namespace vnpu::cpu
