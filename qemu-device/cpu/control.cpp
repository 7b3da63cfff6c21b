// SPDX-License-Identifier: MIT
// Jumps, branches, fences and the system instructions.
#include <array>
#include <atomic>
#include <functional>

#include "cpu/core.h"

namespace vnpu::cpu {
namespace {

// A near jump stays in its page, and its immediate counts Ops. A far one's counts bytes.
enum class Reach { near, far };

[[gnu::cold]] void misaligned_target(Core& core, Op* op, Hart& hart, int64_t budget) {
    core.halt(op, hart, budget, StopReason::misaligned, Access::execute, hart.pc);
}

// Links, and jumps to hart.pc.
[[gnu::always_inline]] inline void jump(Core& core, Op* op, Hart& hart, int64_t budget) {
    if (hart.pc % instruction_size != 0) [[unlikely]] {
        VNPU_CPU_GOTO(misaligned_target, op);
    }
    set_register(hart, op->rd, core.page->pc_of(op + 1));
    VNPU_CPU_GOTO(retire_to_pc, op);
}

template <Reach reach>
void jal(Core& core, Op* op, Hart& hart, int64_t budget) {
    if constexpr (reach == Reach::near) {
        VNPU_CPU_GOTO(retire, op + op->imm);
    } else {
        hart.pc = core.page->pc_of(op) + op->imm;
        VNPU_CPU_GOTO(jump, op);
    }
}

void jalr(Core& core, Op* op, Hart& hart, int64_t budget) {
    hart.pc = (hart.x[op->rs1] + op->imm) & ~uint64_t{1};
    VNPU_CPU_GOTO(jump, op);
}

template <Reach reach, typename T, typename Condition>
void branch(Core& core, Op* op, Hart& hart, int64_t budget) {
    // The hint keeps this a host branch. A conditional move would stall every later instruction.
    if (Condition{}(static_cast<T>(hart.x[op->rs1]), static_cast<T>(hart.x[op->rs2]))) [[likely]] {
        VNPU_CPU_GOTO(jal<reach>, op);
    }
    VNPU_CPU_GOTO(retire, op + 1);
}

template <Reach reach>
Handler direct_jump_handler(Word word) {
    static constexpr std::array<Handler, 8> branches = {
        branch<reach, uint64_t, std::equal_to<>>,
        branch<reach, uint64_t, std::not_equal_to<>>,
        nullptr,
        nullptr,
        branch<reach, int64_t, std::less<>>,
        branch<reach, int64_t, std::greater_equal<>>,
        branch<reach, uint64_t, std::less<>>,
        branch<reach, uint64_t, std::greater_equal<>>,
    };
    return word.opcode() == Opcode::jal ? jal<reach> : branches[word.funct3()];
}

template <std::memory_order order>
void fence(Core& core, Op* op, Hart& hart, int64_t budget) {
    std::atomic_thread_fence(order);
    VNPU_CPU_GOTO(retire, op + 1);
}

void fence_i(Core& core, Op* op, Hart& hart, int64_t budget) {
    hart.pc = core.page->pc_of(op + 1);
    core.code.clear();
    VNPU_CPU_GOTO(retire_to_pc, op);
}

// Only ordering a write before a read takes a full barrier on the host.
Handler fence_handler(Word word) {
    constexpr uint32_t reads = 0b1010;
    constexpr uint32_t writes = 0b0101;
    const bool full = (word.field(24, 4) & writes) != 0 && (word.field(20, 4) & reads) != 0;
    return full ? fence<std::memory_order_seq_cst> : fence<std::memory_order_acq_rel>;
}

// A CSR instruction's funct3, which its Op keeps in `extra`.
constexpr uint8_t csr_action_mask = 3;
constexpr uint8_t csr_write = 1;
constexpr uint8_t csr_set = 2;
constexpr uint8_t csr_immediate = 4;

// fflags and frm are fields of fcsr.
template <unsigned shift, uint64_t mask>
void float_csr(Core& core, Op* op, Hart& hart, int64_t budget) {
    const uint64_t old = (hart.fcsr & mask) >> shift;
    const uint64_t operand = (op->extra & csr_immediate) != 0 ? op->rs1 : hart.x[op->rs1];
    const uint8_t action = op->extra & csr_action_mask;
    uint64_t value = operand;
    if (action != csr_write) {
        value = action == csr_set ? old | operand : old & ~operand;
    }
    hart.fcsr = (hart.fcsr & ~mask) | (value << shift & mask);
    set_register(hart, op->rd, old);
    VNPU_CPU_GOTO(retire, op + 1);
}

void bus_csr(Core& core, Op* op, Hart& hart, int64_t budget) {
    uint64_t value = 0;
    if (!core.memory.bus.read_csr(op->imm, value)) {
        VNPU_CPU_GOTO(illegal, op);
    }
    set_register(hart, op->rd, value);
    VNPU_CPU_GOTO(retire, op + 1);
}

Handler csr_handler(Word word, uint32_t number) {
    enum : uint32_t { fflags = 1, frm = 2, fcsr = 3 };
    switch (number) {
    case fflags:
        return float_csr<0, fflags_mask>;
    case frm:
        return float_csr<frm_shift, fcsr_mask & ~fflags_mask>;
    case fcsr:
        return float_csr<0, fcsr_mask>;
    default:
        const bool writes = (word.funct3() & csr_action_mask) == csr_write || word.rs1() != 0;
        return writes ? nullptr : bus_csr;
    }
}

}  // namespace

Op decode_jump(Word word, uint64_t pc) {
    if (word.opcode() == Opcode::jalr) {
        return make_op(word.funct3() == 0 ? jalr : nullptr, word, word.imm_i());
    }
    const bool is_jal = word.opcode() == Opcode::jal;
    const int32_t offset = is_jal ? word.imm_j() : word.imm_b();
    const uint8_t link = is_jal ? word.rd() : 0;
    const uint64_t target = pc + offset;

    if (link == 0 && target % instruction_size == 0 && (target ^ pc) < CodePage::size) {
        return make_op(direct_jump_handler<Reach::near>(word), word,
                       offset / static_cast<int32_t>(instruction_size));
    }
    Op op = make_op(direct_jump_handler<Reach::far>(word), word, offset);
    op.rd = link;
    return op;
}

Op decode_system(Word word) {
    constexpr uint32_t ebreak = 0x00100073;
    constexpr uint32_t wfi = 0x10500073;

    if (word.opcode() == Opcode::misc_mem) {
        if (word.funct3() > 1) {
            return {};
        }
        return {.handler = word.funct3() == 0 ? fence_handler(word) : fence_i};
    }
    if (word.bits == ebreak) {
        return {.handler = stop_with<StopReason::breakpoint>};
    }
    if (word.bits == wfi) {
        return {.handler = stop_with<StopReason::wait_for_interrupt>};
    }
    if ((word.funct3() & csr_action_mask) == 0) {
        return {};
    }
    const uint32_t number = word.csr();
    return make_op(csr_handler(word, number), word, static_cast<int32_t>(number), word.funct3());
}

}  // namespace vnpu::cpu
