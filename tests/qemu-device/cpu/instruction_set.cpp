// SPDX-License-Identifier: MIT
#include "qemu-device/cpu/instruction_set.h"

#include <initializer_list>
#include <stdexcept>

#include "qemu-device/cpu/assembler.h"

namespace vnpu::cpu::test {
namespace {

constexpr uint32_t unary = registers(31, 31);
constexpr uint32_t binary = registers(31, 31, 31);
constexpr uint32_t ternary = registers(31, 31, 31, 31);
constexpr uint32_t with_immediate = unary | 0xfff00000;
constexpr uint32_t upper_immediate = 0xffffff80;
constexpr uint32_t shift_amount = binary | 1 << 25;
constexpr uint32_t rounding_mode = 7 << 12;
constexpr uint32_t ordering = 3 << 25;

struct Table {
    std::vector<Instruction> instructions;
    std::string suffix;
    Source source = Source::integer;

    // Adds instructions whose encodings are `step` apart. A null name is a gap.
    void add(Kind kind, uint32_t match, uint32_t operand_bits,
             std::initializer_list<const char*> names, uint32_t step = 1 << 12) {
        for (const char* name : names) {
            if (name != nullptr) {
                instructions.push_back({name + suffix, match, operand_bits, kind, source});
            }
            match += step;
        }
    }
};

void add_integer(Table& table) {
    constexpr Kind compute = Kind::compute;
    constexpr uint32_t arithmetic = 1 << 30;
    table.add(compute, 0x37, upper_immediate, {"lui"});
    table.add(compute, 0x17, upper_immediate, {"auipc"});
    table.add(compute, 0x13, with_immediate,
              {"addi", nullptr, "slti", "sltiu", "xori", nullptr, "ori", "andi"});
    table.add(compute, 0x1013, shift_amount, {"slli"});
    table.add(compute, 0x5013, shift_amount, {"srli", "srai"}, arithmetic);
    table.add(compute, 0x1b, with_immediate, {"addiw"});
    table.add(compute, 0x101b, binary, {"slliw"});
    table.add(compute, 0x501b, binary, {"srliw", "sraiw"}, arithmetic);
    table.add(compute, 0x33, binary, {"add", "sll", "slt", "sltu", "xor", "srl", "or", "and"});
    table.add(compute, 0x40000033, binary, {"sub", "sra"}, 5 << 12);
    table.add(compute, 0x3b, binary, {"addw", "sllw", nullptr, nullptr, nullptr, "srlw"});
    table.add(compute, 0x4000003b, binary, {"subw", "sraw"}, 5 << 12);
    table.add(compute, 0x02000033, binary,
              {"mul", "mulh", "mulhsu", "mulhu", "div", "divu", "rem", "remu"});
    table.add(compute, 0x0200003b, binary,
              {"mulw", nullptr, nullptr, nullptr, "divw", "divuw", "remw", "remuw"});
}

void add_memory_and_control(Table& table) {
    table.add(Kind::load, 0x03, with_immediate, {"lb", "lh", "lw", "ld", "lbu", "lhu", "lwu"});
    table.add(Kind::load, 0x1007, with_immediate, {"flh", "flw", "fld"});
    table.add(Kind::store, 0x23, with_immediate, {"sb", "sh", "sw", "sd"});
    table.add(Kind::store, 0x1027, with_immediate, {"fsh", "fsw", "fsd"});
    table.add(Kind::branch, 0x63, with_immediate,
              {"beq", "bne", nullptr, nullptr, "blt", "bge", "bltu", "bgeu"});
    table.add(Kind::jal, 0x6f, upper_immediate, {"jal"});
    table.add(Kind::jalr, 0x67, with_immediate, {"jalr"});
    table.add(Kind::csr, 0x1073, with_immediate,
              {"csrrw", "csrrs", "csrrc", nullptr, "csrrwi", "csrrsi", "csrrci"});
    table.add(Kind::fence, 0x0f, with_immediate, {"fence", "fence.i"});
}

void add_atomics(Table& table, const char* suffix, uint32_t match) {
    table.suffix = suffix;
    table.add(Kind::atomic, match, binary | ordering,
              {"amoadd", "amoxor", "amoor", "amoand", "amomin", "amomax", "amominu", "amomaxu"},
              4 << 27);
    table.add(Kind::atomic, match | 1 << 27, binary | ordering, {"amoswap", "sc"}, 2 << 27);
    table.add(Kind::atomic, match | 2 << 27, unary | ordering, {"lr"});
}

struct Precision {
    const char* suffix;
    uint32_t code;
    Source source;
};

constexpr Precision precisions[] = {
    {".s", 0, Source::binary32}, {".d", 1, Source::binary64}, {".h", 2, Source::binary16}};

void add_floating(Table& table, const Precision& precision) {
    const uint32_t format = precision.code << 25;
    const uint32_t op = format | 0x53;
    constexpr uint32_t next_rs2 = 1 << 20;
    table.suffix = precision.suffix;
    table.source = precision.source;
    table.add(Kind::rounded, format | 0x43, ternary | rounding_mode,
              {"fmadd", "fmsub", "fnmsub", "fnmadd"}, 4);
    table.add(Kind::rounded, op, binary | rounding_mode, {"fadd", "fsub", "fmul", "fdiv"}, 1 << 27);
    table.add(Kind::rounded, op | 0x58000000, unary | rounding_mode, {"fsqrt"});
    table.add(Kind::compute, op | 0x20000000, binary, {"fsgnj", "fsgnjn", "fsgnjx"});
    table.add(Kind::compute, op | 0x28000000, binary, {"fmin", "fmax"});
    table.add(Kind::compute, op | 0xa0000000, binary, {"fle", "flt", "feq"});
    table.add(Kind::compute, op | 0xe0000000, unary, {"fmv.x", "fclass"});
    table.add(Kind::rounded, op | 0xc0000000, unary | rounding_mode,
              {"fcvt.w", "fcvt.wu", "fcvt.l", "fcvt.lu"}, next_rs2);
    for (const Precision& to : precisions) {
        if (to.code != precision.code) {
            table.add(Kind::rounded, 0x40000053 | to.code << 25 | precision.code << 20,
                      unary | rounding_mode, {(std::string("fcvt") + to.suffix).c_str()});
        }
    }

    table.suffix = "";
    table.source = Source::integer;
    const std::string fcvt = std::string("fcvt") + precision.suffix;
    table.add(Kind::rounded, op | 0xd0000000, unary | rounding_mode,
              {(fcvt + ".w").c_str(), (fcvt + ".wu").c_str(), (fcvt + ".l").c_str(),
               (fcvt + ".lu").c_str()},
              next_rs2);
    table.add(Kind::compute, op | 0xf0000000, unary,
              {(std::string("fmv") + precision.suffix + ".x").c_str()});
}

}  // namespace

const std::vector<Instruction>& instruction_set() {
    static const std::vector<Instruction> instructions = [] {
        Table table;
        add_integer(table);
        add_memory_and_control(table);
        add_atomics(table, ".w", 0x202f);
        add_atomics(table, ".d", 0x302f);
        for (const Precision& precision : precisions) {
            add_floating(table, precision);
        }
        return table.instructions;
    }();
    return instructions;
}

const Instruction& instruction(const std::string& name) {
    for (const Instruction& candidate : instruction_set()) {
        if (candidate.name == name) {
            return candidate;
        }
    }
    throw std::invalid_argument("no instruction is called " + name);
}

}  // namespace vnpu::cpu::test
