// SPDX-License-Identifier: MIT
// The fields of a RISC-V instruction, for all that executes or prints one.
#pragma once

#include <stdint.h>

#include <vnpu/hw/isa.h>

namespace vnpu::hw {

enum class Opcode : uint8_t {
    load = 0x03,
    load_fp = 0x07,
    custom_0 = VNPU_OPCODE_CONTROL,
    misc_mem = 0x0f,
    op_imm = 0x13,
    auipc = 0x17,
    op_imm_32 = 0x1b,
    store = 0x23,
    store_fp = 0x27,
    custom_1 = VNPU_OPCODE_TENSOR,
    amo = 0x2f,
    op = 0x33,
    lui = 0x37,
    op_32 = 0x3b,
    madd = 0x43,
    msub = 0x47,
    nmsub = 0x4b,
    nmadd = 0x4f,
    op_fp = 0x53,
    branch = 0x63,
    jalr = 0x67,
    jal = 0x6f,
    system = 0x73,
};

// The fields of an instruction, named as in the RISC-V specification.
struct Word {
    uint32_t bits;

    uint32_t field(unsigned low, unsigned width) const { return bits >> low & ((1U << width) - 1); }
    Opcode opcode() const { return static_cast<Opcode>(field(0, 7)); }
    uint8_t rd() const { return field(7, 5); }
    uint8_t funct3() const { return field(12, 3); }
    uint8_t rs1() const { return field(15, 5); }
    uint8_t rs2() const { return field(20, 5); }
    uint8_t funct7() const { return field(25, 7); }
    uint8_t funct5() const { return field(27, 5); }
    uint32_t csr() const { return field(20, 12); }

    // Whether the opcode is a tile's own, with every field zero that must be.
    bool is_control() const { return opcode() == Opcode::custom_0 && rd() == 0 && funct3() == 0; }
    bool is_tensor() const {
        return opcode() == Opcode::custom_1 && rd() == 0 && funct3() == 0 && rs2() == 0;
    }

    int32_t imm_i() const { return signed_from(11, field(20, 11)); }
    int32_t imm_s() const { return signed_from(11, field(25, 6) << 5 | field(7, 5)); }
    int32_t imm_u() const { return static_cast<int32_t>(field(12, 20) << 12); }
    int32_t imm_b() const {
        return signed_from(12, field(7, 1) << 11 | field(25, 6) << 5 | field(8, 4) << 1);
    }
    int32_t imm_j() const {
        return signed_from(20, field(12, 8) << 12 | field(20, 1) << 11 | field(21, 10) << 1);
    }

private:
    // Every immediate keeps its sign in the word's top bit.
    int32_t signed_from(unsigned sign_position, uint32_t low_bits) const {
        return static_cast<int32_t>(low_bits | (0U - field(31, 1)) << sign_position);
    }
};

}  // namespace vnpu::hw
