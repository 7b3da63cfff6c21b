// SPDX-License-Identifier: MIT
#include "cpu/interpreter.h"

#include <algorithm>

#include "cpu/core.h"
#include "cpu/host_float.h"

namespace vnpu::cpu {
namespace {

Op decode(Word word, uint64_t pc) {
    switch (word.opcode()) {
    case Opcode::op:
    case Opcode::op_32:
    case Opcode::op_imm:
    case Opcode::op_imm_32:
    case Opcode::lui:
    case Opcode::auipc:
        return decode_integer(word);
    case Opcode::load:
    case Opcode::load_fp:
    case Opcode::store:
    case Opcode::store_fp:
        return decode_load_store(word);
    case Opcode::amo:
        return decode_atomic(word);
    case Opcode::op_fp:
    case Opcode::madd:
    case Opcode::msub:
    case Opcode::nmsub:
    case Opcode::nmadd:
        return decode_floating(word);
    case Opcode::branch:
    case Opcode::jal:
    case Opcode::jalr:
        return decode_jump(word, pc);
    case Opcode::misc_mem:
    case Opcode::system:
        return decode_system(word);
    case Opcode::custom_0:
    case Opcode::custom_1:
        return {.handler = stop_with<StopReason::custom>};
    }
    return {};
}

// The word is read once, so code that changes meanwhile runs either as it was or as it is.
bool fetch(Core& core, Op* op) {
    const uint64_t pc = core.page->pc_of(op);
    uint8_t slot = 0;
    const std::byte* data = core.memory.executable.find(pc, instruction_size, slot);
    if (data == nullptr) {
        return false;
    }
    const Word word{read_aligned<uint32_t>(data)};
    core.page->words[core.page->index_of(op)] = word.bits;
    *op = decode(word, pc);
    if (op->handler == nullptr) {
        op->handler = illegal;
    }
    return true;
}

void undecoded(Core& core, Op* op, Hart& hart, int64_t budget) {
    if (!fetch(core, op)) {
        core.page->words[core.page->index_of(op)] = 0;
        return core.halt(op, hart, budget, StopReason::access_fault, Access::execute,
                         core.page->pc_of(op));
    }
    VNPU_CPU_GOTO(op->handler, op);
}

void page_end(Core& core, Op* op, Hart& hart, int64_t budget) {
    hart.pc = core.page->pc_of(op);
    VNPU_CPU_GOTO(resume, op);
}

}  // namespace

Core::Core(Bus& bus) : memory(bus), code(undecoded, page_end) {}

void Core::halt(const Op* op, Hart& hart, int64_t budget, StopReason reason, Access access,
                uint64_t address) {
    hart.pc = page->pc_of(op);
    stop = {reason, access, page->words[page->index_of(op)], address};
    budget_left = budget;
}

void out_of_budget(Core& core, Op* op, Hart& hart, int64_t budget) {
    hart.pc = core.page->pc_of(op);
    core.stop = {};
    core.budget_left = budget;
}

void resume(Core& core, Op* op, Hart& hart, int64_t budget) {
    core.page = core.code.find_or_add(hart.pc);
    op = core.page->op_at(hart.pc);
    VNPU_CPU_GOTO(budget == 0 ? out_of_budget : op->handler, op);
}

class Interpreter::Engine : public Core {
public:
    using Core::Core;
};

Interpreter::Interpreter(Bus& bus) : engine_(std::make_unique<Engine>(bus)) {}

Interpreter::~Interpreter() = default;

Stop Interpreter::run(Hart& hart, int64_t& budget) {
    if (budget <= 0) {
        return {};
    }
    if (hart.pc % instruction_size != 0) {
        return {.reason = StopReason::misaligned, .access = Access::execute, .address = hart.pc};
    }
    hart.x[0] = 0;
    hart.fcsr &= fcsr_mask;

    Core& core = *engine_;
    if (core.reservation.owner != &hart) {
        core.reservation = {};
    }
    core.host_float_usable = host::has_default_environment();
    do {
        const int64_t chain = std::min<int64_t>(budget, VNPU_CPU_LONGEST_CHAIN);
        resume(core, nullptr, hart, chain);
        budget -= chain - core.budget_left;
    } while (budget > 0 && core.stop.reason == StopReason::budget);
    return core.stop;
}

void Interpreter::forget_windows() {
    engine_->memory.forget_windows();
    engine_->reservation = {};
}

void Interpreter::forget_code() {
    engine_->code.clear();
    forget_windows();
}

}  // namespace vnpu::cpu
