// SPDX-License-Identifier: MIT
// Loads, stores and the A extension.
#include <algorithm>
#include <array>
#include <atomic>
#include <type_traits>

#include "cpu/core.h"

namespace vnpu::cpu {
namespace {

// What a load does with its bytes. `boxed` ones go to a floating-point register.
enum class Widen { zero, sign, boxed };

template <typename T, Widen widen>
void deliver(Hart& hart, uint8_t rd, T value) {
    if constexpr (widen == Widen::boxed) {
        hart.f[rd] = nan_box(value);
    } else {
        set_register(hart, rd, widen == Widen::sign ? sign_extend(value) : value);
    }
}

// The slow paths continue by address, because a register access may have dropped the code.
template <typename T, Widen widen>
[[gnu::noinline]] void load_slowly(Core& core, Op* op, Hart& hart, int64_t budget) {
    uint64_t value = 0;
    if (!core.memory.load(hart.x[op->rs1] + op->imm, sizeof(T), op->extra, value)) {
        return core.halt(op, hart, budget, StopReason::access_fault, Access::read,
                         core.memory.fault_address);
    }
    deliver<T, widen>(hart, op->rd, value);
    hart.pc = core.page->pc_of(op + 1);
    VNPU_CPU_GOTO(retire_to_pc, op);
}

template <typename T, Widen widen>
void load(Core& core, Op* op, Hart& hart, int64_t budget) {
    std::byte* data = nullptr;
    if (!core.memory.readable.hit<T>(op->extra, hart.x[op->rs1] + op->imm, data)) [[unlikely]] {
        VNPU_CPU_GOTO((load_slowly<T, widen>), op);
    }
    deliver<T, widen>(hart, op->rd, read_aligned<T>(data));
    VNPU_CPU_GOTO(retire, op + 1);
}

template <typename T, auto file>
[[gnu::noinline]] void store_slowly(Core& core, Op* op, Hart& hart, int64_t budget) {
    const auto value = static_cast<T>((hart.*file)[op->rs2]);
    if (!core.memory.store(hart.x[op->rs1] + op->imm, sizeof(T), op->extra, value)) {
        return core.halt(op, hart, budget, StopReason::access_fault, Access::write,
                         core.memory.fault_address);
    }
    hart.pc = core.page->pc_of(op + 1);
    VNPU_CPU_GOTO(retire_to_pc, op);
}

template <typename T, auto file>
void store(Core& core, Op* op, Hart& hart, int64_t budget) {
    std::byte* data = nullptr;
    if (!core.memory.writable.hit<T>(op->extra, hart.x[op->rs1] + op->imm, data)) [[unlikely]] {
        VNPU_CPU_GOTO((store_slowly<T, file>), op);
    }
    write_aligned<T>(data, (hart.*file)[op->rs2]);
    VNPU_CPU_GOTO(retire, op + 1);
}

// Null after halting the core. Atomics work on memory only, and those that write also read.
template <typename T>
T* atomic_operand(Core& core, Op* op, Hart& hart, int64_t budget, Access access) {
    const uint64_t address = hart.x[op->rs1];
    if (address % sizeof(T) != 0) {
        core.halt(op, hart, budget, StopReason::misaligned, access, address);
        return nullptr;
    }
    std::byte* data = core.memory.readable.find(address, sizeof(T), op->extra);
    if (data != nullptr && access == Access::write) {
        data = core.memory.writable.find(address, sizeof(T), op->extra);
    }
    if (data == nullptr) {
        core.halt(op, hart, budget, StopReason::access_fault, access, address);
    }
    return reinterpret_cast<T*>(data);
}

template <typename T>
void load_reserved(Core& core, Op* op, Hart& hart, int64_t budget) {
    T* operand = atomic_operand<T>(core, op, hart, budget, Access::read);
    if (operand == nullptr) {
        return;
    }
    const T value = std::atomic_ref(*operand).load();
    core.reservation = {&hart, hart.x[op->rs1], value, sizeof(T)};
    set_register(hart, op->rd, sign_extend(value));
    VNPU_CPU_GOTO(retire, op + 1);
}

template <typename T>
void store_conditional(Core& core, Op* op, Hart& hart, int64_t budget) {
    T* operand = atomic_operand<T>(core, op, hart, budget, Access::write);
    if (operand == nullptr) {
        return;
    }
    const Reservation& reservation = core.reservation;
    auto expected = static_cast<T>(reservation.value);
    const bool stored =
        reservation.size == sizeof(T) && reservation.address == hart.x[op->rs1] &&
        std::atomic_ref(*operand).compare_exchange_strong(expected, hart.x[op->rs2]);
    core.reservation = {};
    set_register(hart, op->rd, stored ? 0 : 1);
    VNPU_CPU_GOTO(retire, op + 1);
}

// An atomic instruction's funct5.
enum class Amo : uint8_t {
    add = 0x00,
    swap = 0x01,
    lr = 0x02,
    sc = 0x03,
    bit_xor = 0x04,
    bit_or = 0x08,
    bit_and = 0x0c,
    min = 0x10,
    max = 0x14,
    minu = 0x18,
    maxu = 0x1c,
};

template <typename T>
T combine(Amo operation, T old, T value) {
    using S = std::make_signed_t<T>;
    switch (operation) {
    case Amo::add:
        return old + value;
    case Amo::bit_xor:
        return old ^ value;
    case Amo::bit_or:
        return old | value;
    case Amo::bit_and:
        return old & value;
    case Amo::min:
        return std::min<S>(old, value);
    case Amo::max:
        return std::max<S>(old, value);
    case Amo::minu:
        return std::min(old, value);
    case Amo::maxu:
        return std::max(old, value);
    default:
        return value;
    }
}

template <typename T>
void read_modify_write(Core& core, Op* op, Hart& hart, int64_t budget) {
    T* operand = atomic_operand<T>(core, op, hart, budget, Access::write);
    if (operand == nullptr) {
        return;
    }
    const std::atomic_ref memory(*operand);
    T old = memory.load(std::memory_order_relaxed);
    const T value = combine<T>(static_cast<Amo>(op->imm), old, hart.x[op->rs2]);
    if (!memory.compare_exchange_strong(old, value)) {
        // A retry costs budget like an instruction, so other writers cannot hold a run up for ever.
        VNPU_CPU_GOTO(retire, op);
    }
    set_register(hart, op->rd, sign_extend(old));
    VNPU_CPU_GOTO(retire, op + 1);
}

template <typename T>
Handler atomic_handler(Word word) {
    const auto operation = static_cast<Amo>(word.funct5());
    if (operation == Amo::lr) {
        return word.rs2() == 0 ? load_reserved<T> : nullptr;
    }
    if (operation == Amo::sc) {
        return store_conditional<T>;
    }
    return operation == Amo::swap || word.funct5() % 4 == 0 ? read_modify_write<T> : nullptr;
}

using ByFunct3 = std::array<Handler, 8>;

constexpr ByFunct3 loads = {
    load<uint8_t, Widen::sign>,  load<uint16_t, Widen::sign>, load<uint32_t, Widen::sign>,
    load<uint64_t, Widen::sign>, load<uint8_t, Widen::zero>,  load<uint16_t, Widen::zero>,
    load<uint32_t, Widen::zero>,
};
constexpr ByFunct3 float_loads = {nullptr, load<uint16_t, Widen::boxed>,
                                  load<uint32_t, Widen::boxed>, load<uint64_t, Widen::boxed>};
constexpr ByFunct3 stores = {store<uint8_t, &Hart::x>, store<uint16_t, &Hart::x>,
                             store<uint32_t, &Hart::x>, store<uint64_t, &Hart::x>};
constexpr ByFunct3 float_stores = {nullptr, store<uint16_t, &Hart::f>, store<uint32_t, &Hart::f>,
                                   store<uint64_t, &Hart::f>};

}  // namespace

Op decode_load_store(Word word) {
    switch (word.opcode()) {
    case Opcode::load:
        return make_op(loads[word.funct3()], word, word.imm_i());
    case Opcode::load_fp:
        return make_op(float_loads[word.funct3()], word, word.imm_i());
    case Opcode::store:
        return make_op(stores[word.funct3()], word, word.imm_s());
    default:
        return make_op(float_stores[word.funct3()], word, word.imm_s());
    }
}

Op decode_atomic(Word word) {
    switch (word.funct3()) {
    case 2:
        return make_op(atomic_handler<uint32_t>(word), word, word.funct5());
    case 3:
        return make_op(atomic_handler<uint64_t>(word), word, word.funct5());
    default:
        return {};
    }
}

}  // namespace vnpu::cpu
