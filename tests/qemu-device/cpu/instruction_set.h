// SPDX-License-Identifier: MIT
// Every instruction that computes, accesses memory or jumps, listed apart from the decoder.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace vnpu::cpu::test {

enum class Kind {
    compute,
    rounded,  // funct3 is a rounding mode
    load,
    store,
    atomic,
    branch,
    jal,
    jalr,
    csr,
    fence,
};

// How an instruction reads its source registers.
enum class Source { integer, binary16, binary32, binary64 };

struct Instruction {
    std::string name;
    uint32_t match;
    uint32_t operand_bits;
    Kind kind;
    Source source = Source::integer;

    bool matches(uint32_t word) const { return (word & ~operand_bits) == match; }
    // This instruction, with the operand fields that it has taken from `fields`.
    uint32_t with(uint32_t fields) const { return match | (fields & operand_bits); }
};

const std::vector<Instruction>& instruction_set();
const Instruction& instruction(const std::string& name);

}  // namespace vnpu::cpu::test
