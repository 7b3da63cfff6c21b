// SPDX-License-Identifier: MIT
// Integer arithmetic: RV64I and M.
#include <array>
#include <type_traits>

#include "cpu/core.h"

namespace vnpu::cpu {
namespace {

// U is uint64_t, or uint32_t for the instructions whose names end in w.
template <typename U>
struct Alu {
    using S = std::make_signed_t<U>;
    static constexpr U all_ones = ~U{0};
    static constexpr U shift_mask = sizeof(U) * 8 - 1;

    static U add(U a, U b) { return a + b; }
    static U sub(U a, U b) { return a - b; }
    static U sll(U a, U b) { return a << (b & shift_mask); }
    static U srl(U a, U b) { return a >> (b & shift_mask); }
    static U sra(U a, U b) { return static_cast<S>(a) >> (b & shift_mask); }
    static U slt(U a, U b) { return static_cast<S>(a) < static_cast<S>(b); }
    static U sltu(U a, U b) { return a < b; }
    static U bit_xor(U a, U b) { return a ^ b; }
    static U bit_or(U a, U b) { return a | b; }
    static U bit_and(U a, U b) { return a & b; }
    static U mul(U a, U b) { return a * b; }
    static U divu(U a, U b) { return b == 0 ? all_ones : a / b; }
    static U remu(U a, U b) { return b == 0 ? a : a % b; }

    // Dividing by -1 is kept from the host, where it can overflow.
    static U div(U a, U b) {
        if (b == 0) {
            return all_ones;
        }
        return b == all_ones ? 0 - a : static_cast<S>(a) / static_cast<S>(b);
    }
    static U rem(U a, U b) {
        if (b == 0) {
            return a;
        }
        return b == all_ones ? 0 : static_cast<S>(a) % static_cast<S>(b);
    }
};

using X = Alu<uint64_t>;
using W = Alu<uint32_t>;

template <typename A, typename B>
uint64_t multiply_high(uint64_t a, uint64_t b) {
    return static_cast<__uint128_t>(static_cast<A>(a)) * static_cast<B>(b) >> 64;
}

// decode_integer() keeps x0 from being these handlers' destination.
template <auto operation>
void with_register(Core& core, Op* op, Hart& hart, int64_t budget) {
    hart.x[op->rd] = sign_extend(operation(hart.x[op->rs1], hart.x[op->rs2]));
    VNPU_CPU_GOTO(retire, op + 1);
}

template <auto operation>
void with_immediate(Core& core, Op* op, Hart& hart, int64_t budget) {
    hart.x[op->rd] = sign_extend(operation(hart.x[op->rs1], op->imm));
    VNPU_CPU_GOTO(retire, op + 1);
}

void lui(Core& core, Op* op, Hart& hart, int64_t budget) {
    hart.x[op->rd] = op->imm;
    VNPU_CPU_GOTO(retire, op + 1);
}

void auipc(Core& core, Op* op, Hart& hart, int64_t budget) {
    hart.x[op->rd] = core.page->pc_of(op) + op->imm;
    VNPU_CPU_GOTO(retire, op + 1);
}

void nop(Core& core, Op* op, Hart& hart, int64_t budget) {
    VNPU_CPU_GOTO(retire, op + 1);
}

template <auto operation>
constexpr Handler handler_of = with_register<operation>;
template <>
constexpr Handler handler_of<nullptr> = nullptr;

template <auto... operations>
constexpr std::array<Handler, 8> by_funct3 = {handler_of<operations>...};

constexpr uint8_t funct7_base = 0x00;
constexpr uint8_t funct7_multiply = 0x01;
constexpr uint8_t funct7_alternate = 0x20;

Handler register_handler(Word word) {
    switch (word.funct7()) {
    case funct7_base:
        return by_funct3<X::add, X::sll, X::slt, X::sltu, X::bit_xor, X::srl, X::bit_or,
                         X::bit_and>[word.funct3()];
    case funct7_alternate:
        return by_funct3<X::sub, nullptr, nullptr, nullptr, nullptr, X::sra>[word.funct3()];
    case funct7_multiply:
        return by_funct3<X::mul, multiply_high<int64_t, int64_t>, multiply_high<int64_t, uint64_t>,
                         multiply_high<uint64_t, uint64_t>, X::div, X::divu, X::rem,
                         X::remu>[word.funct3()];
    default:
        return nullptr;
    }
}

Handler register_32_handler(Word word) {
    switch (word.funct7()) {
    case funct7_base:
        return by_funct3<W::add, W::sll, nullptr, nullptr, nullptr, W::srl>[word.funct3()];
    case funct7_alternate:
        return by_funct3<W::sub, nullptr, nullptr, nullptr, nullptr, W::sra>[word.funct3()];
    case funct7_multiply:
        return by_funct3<W::mul, nullptr, nullptr, nullptr, W::div, W::divu, W::rem,
                         W::remu>[word.funct3()];
    default:
        return nullptr;
    }
}

// The immediate forms that both widths have.
template <typename A>
Handler add_or_shift_handler(Word word) {
    const uint32_t funct7 = (word.field(20, 12) & ~A::shift_mask) >> 5;
    switch (word.funct3()) {
    case 0:
        return with_immediate<A::add>;
    case 1:
        return funct7 == funct7_base ? with_immediate<A::sll> : nullptr;
    case 5:
        if (funct7 == funct7_alternate) {
            return with_immediate<A::sra>;
        }
        return funct7 == funct7_base ? with_immediate<A::srl> : nullptr;
    default:
        return nullptr;
    }
}

Handler immediate_handler(Word word) {
    switch (word.funct3()) {
    case 2:
        return with_immediate<X::slt>;
    case 3:
        return with_immediate<X::sltu>;
    case 4:
        return with_immediate<X::bit_xor>;
    case 6:
        return with_immediate<X::bit_or>;
    case 7:
        return with_immediate<X::bit_and>;
    default:
        return add_or_shift_handler<X>(word);
    }
}

Op decode_arithmetic(Word word) {
    switch (word.opcode()) {
    case Opcode::op:
        return make_op(register_handler(word), word);
    case Opcode::op_32:
        return make_op(register_32_handler(word), word);
    case Opcode::op_imm:
        return make_op(immediate_handler(word), word, word.imm_i());
    case Opcode::op_imm_32:
        return make_op(add_or_shift_handler<W>(word), word, word.imm_i());
    default:
        return make_op(word.opcode() == Opcode::lui ? lui : auipc, word, word.imm_u());
    }
}

}  // namespace

Op decode_integer(Word word) {
    const Op op = decode_arithmetic(word);
    return op.handler != nullptr && op.rd == 0 ? Op{.handler = nop} : op;
}

}  // namespace vnpu::cpu
