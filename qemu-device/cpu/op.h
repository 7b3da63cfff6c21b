// SPDX-License-Identifier: MIT
// The decoded form of an instruction, which is what is executed.
#pragma once

#include <cstdint>

#include <vnpu/hw/instruction_word.hpp>

namespace vnpu::cpu {

struct Core;
struct Hart;
struct Op;

constexpr uint64_t instruction_size = 4;

using hw::Opcode;
using hw::Word;

// Executes `op`, then tail-calls the handler of the next one. Returning ends Interpreter::run().
using Handler = void (*)(Core& core, Op* op, Hart& hart, int64_t budget);

struct Op {
    Handler handler;
    int32_t imm;
    uint8_t rd;
    uint8_t rs1;
    uint8_t rs2;
    // Loads and stores: the WindowCache slot that served them last. Floating point: rounding mode.
    // CSRs: funct3.
    uint8_t extra;
};

inline Op make_op(Handler handler, Word word, int32_t imm = 0, uint8_t extra = 0) {
    return {handler, imm, word.rd(), word.rs1(), word.rs2(), extra};
}

}  // namespace vnpu::cpu
