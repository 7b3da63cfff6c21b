// SPDX-License-Identifier: MIT
// Encoders for the instructions that test programs are written in.
#pragma once

#include <cstdint>
#include <vector>

namespace vnpu::cpu::test {

using Code = std::vector<uint32_t>;

constexpr uint32_t registers(uint32_t rd, uint32_t rs1, uint32_t rs2 = 0, uint32_t rs3 = 0) {
    return rd << 7 | rs1 << 15 | rs2 << 20 | rs3 << 27;
}

// `match` is the instruction with all its operand fields zero.
constexpr uint32_t i_type(uint32_t match, uint32_t rd, uint32_t rs1, uint32_t imm) {
    return match | registers(rd, rs1) | imm << 20;
}

constexpr uint32_t s_type(uint32_t match, uint32_t source, uint32_t base, uint32_t imm) {
    return match | registers(imm & 31, base, source) | imm >> 5 << 25;
}

constexpr uint32_t b_type(uint32_t match, uint32_t rs1, uint32_t rs2, uint32_t offset) {
    return s_type(match, rs2, rs1,
                  (offset & 0x7fe) | (offset >> 11 & 1) | (offset >> 12 & 1) << 11);
}

constexpr uint32_t jal(uint32_t rd, uint32_t offset) {
    return 0x6f | rd << 7 | (offset & 0xff000) | (offset >> 11 & 1) << 20 | (offset & 0x7fe) << 20 |
           offset >> 20 << 31;
}

// clang-format off
constexpr uint32_t lui(uint32_t rd, uint32_t value) { return 0x37 | rd << 7 | (value & ~0xfffU); }
constexpr uint32_t auipc(uint32_t rd) { return 0x17 | rd << 7; }
constexpr uint32_t addi(uint32_t rd, uint32_t rs, int imm) { return i_type(0x13, rd, rs, imm); }
constexpr uint32_t jalr(uint32_t rd, uint32_t rs, int imm) { return i_type(0x67, rd, rs, imm); }
constexpr uint32_t bne(uint32_t a, uint32_t b, int offset) { return b_type(0x1063, a, b, offset); }
constexpr uint32_t lb(uint32_t rd, uint32_t base, int imm) { return i_type(0x3, rd, base, imm); }
constexpr uint32_t ld(uint32_t rd, uint32_t base, int imm) { return i_type(0x3003, rd, base, imm); }
constexpr uint32_t fld(uint32_t rd, uint32_t at, int imm) { return i_type(0x3007, rd, at, imm); }
constexpr uint32_t sw(uint32_t rs, uint32_t base, int imm) { return s_type(0x2023, rs, base, imm); }
constexpr uint32_t sd(uint32_t rs, uint32_t base, int imm) { return s_type(0x3023, rs, base, imm); }
constexpr uint32_t fsd(uint32_t rs, uint32_t at, int imm) { return s_type(0x3027, rs, at, imm); }
constexpr uint32_t csrw(uint32_t csr, uint32_t rs) { return i_type(0x1073, 0, rs, csr); }
constexpr uint32_t csrr(uint32_t rd, uint32_t csr) { return i_type(0x2073, rd, 0, csr); }
// clang-format on

constexpr uint32_t ecall = 0x00000073;
constexpr uint32_t ebreak = 0x00100073;
constexpr uint32_t wfi = 0x10500073;
constexpr uint32_t fence_i = 0x0000100f;

constexpr uint32_t csr_fflags = 1;
constexpr uint32_t csr_frm = 2;
constexpr uint32_t csr_fcsr = 3;

// Appends instructions that set `rd` to a value below 2^31.
inline void load_constant(Code& code, uint32_t rd, uint32_t value) {
    code.push_back(lui(rd, value + 0x800));
    code.push_back(addi(rd, rd, static_cast<int>(value & 0xfff)));
}

}  // namespace vnpu::cpu::test
