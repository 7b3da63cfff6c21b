// SPDX-License-Identifier: MIT
// Budgets, stops and the cache of decoded code.
#include <algorithm>
#include <cstring>
#include <random>

#include <catch2/catch_test_macros.hpp>

#include <vnpu/hw/instruction_word.hpp>

#include "qemu-device/cpu/instruction_set.h"
#include "qemu-device/cpu/machine.h"

namespace vnpu::cpu::test {
namespace {

bool is_legal(uint32_t word) {
    const hw::Word fields{word};
    const uint32_t funct3 = fields.funct3();
    const uint32_t csr = fields.csr();
    for (const Instruction& candidate : instruction_set()) {
        if (!candidate.matches(word)) {
            continue;
        }
        if (candidate.kind == Kind::csr && (csr < csr_fflags || csr > csr_fcsr)) {
            return csr == Machine::csr_number && (funct3 & 2) != 0 && fields.rs1() == 0;
        }
        return candidate.kind != Kind::rounded || (funct3 != 5 && funct3 != 6);
    }
    return word == ebreak || word == wfi || fields.opcode() == hw::Opcode::custom_0 ||
           fields.opcode() == hw::Opcode::custom_1;
}

}  // namespace

TEST_CASE("a run retires exactly its budget") {
    Machine machine(Code(1000, addi(1, 1, 1)));
    uint64_t total = 0;
    for (const int64_t slice : {0, 1, 255, 1, 500}) {
        int64_t budget = slice;
        CHECK(machine.interpreter.run(machine.hart, budget).reason == StopReason::budget);
        total += slice;
        CHECK(budget == 0);
        CHECK(machine.hart.x[1] == total);
        CHECK(machine.hart.pc == code_base + 4 * total);
    }
    CHECK(machine.run(-5).reason == StopReason::budget);
    CHECK(machine.hart.x[1] == total);
}

TEST_CASE("an endless loop ends with the budget") {
    for (const Code& loop : {Code{jal(0, 0)}, Code{jal(1, 0)}, Code{fence_i, jal(0, -4)}}) {
        CHECK(Machine(loop).run(100'000).reason == StopReason::budget);
    }
}

TEST_CASE("a stop names its instruction, stays on it, and does not pay for it") {
    const std::pair<uint32_t, StopReason> stops[] = {
        {0x0200000b, StopReason::custom},         {0x0005002b, StopReason::custom},
        {ebreak, StopReason::breakpoint},         {wfi, StopReason::wait_for_interrupt},
        {ecall, StopReason::illegal_instruction}, {0, StopReason::illegal_instruction},
        {ld(1, 0, 0), StopReason::access_fault},  {jal(1, 2), StopReason::misaligned},
        {jalr(1, 1, 1), StopReason::misaligned},  {bne(0, 1, 6), StopReason::misaligned},
    };
    for (const auto& expected : stops) {
        CAPTURE(expected.first);
        Machine machine({addi(1, 0, 5), expected.first});
        int64_t budget = 10;
        for (int attempt = 0; attempt < 2; ++attempt) {
            const Stop stop = machine.interpreter.run(machine.hart, budget);
            CHECK(stop.reason == expected.second);
            CHECK(stop.instruction == expected.first);
            CHECK(machine.hart.pc == code_base + 4);
            CHECK(machine.hart.x[1] == 5);
            CHECK(budget == 9);
        }
    }
}

TEST_CASE("a word is illegal exactly when the instruction set lacks it") {
    std::mt19937 random(1);
    Machine machine({0});
    Code misjudged;
    for (const Instruction& neighbour : instruction_set()) {
        for (unsigned i = 0; i < 4 * 32; ++i) {
            const uint32_t word = neighbour.with(i < 32 ? 0 : random()) ^ 1U << i % 32;
            machine.code[0] = word;
            machine.interpreter.forget_code();
            machine.hart = {.pc = code_base};
            if ((machine.run(1).reason != StopReason::illegal_instruction) != is_legal(word)) {
                misjudged.push_back(word);
            }
        }
    }
    CAPTURE(misjudged);
    CHECK(misjudged.empty());
}

TEST_CASE("a reserved mode in frm is illegal only for instructions that use it") {
    for (const char* name : {"fadd.s", "fcvt.d.s", "fcvt.w.h"}) {
        for (const uint64_t frm : {5, 6, 7}) {
            Machine machine({instruction(name).with(0), instruction(name).with(7 << 12)});
            machine.hart.fcsr = frm << 5;
            CHECK(machine.run().reason == StopReason::illegal_instruction);
            CHECK(machine.hart.pc == code_base + 4);
        }
    }
}

TEST_CASE("the bus's CSRs can be read and not written") {
    Machine machine({csrr(1, Machine::csr_number), csrw(Machine::csr_number, 0)});
    CHECK(machine.run().reason == StopReason::illegal_instruction);
    CHECK(machine.hart.pc == code_base + 4);
    CHECK(machine.hart.x[1] == Machine::csr_value);
}

TEST_CASE("a jump to memory that is not executable faults there") {
    uint32_t not_code = ebreak;
    Machine machine({lui(1, data_base), jalr(2, 1, 0)});
    machine.attach(data_base, &not_code, sizeof(not_code));
    const Stop stop = machine.run();
    CHECK(stop.reason == StopReason::access_fault);
    CHECK(stop.access == Access::execute);
    CHECK(stop.address == data_base);
    CHECK(machine.hart.pc == data_base);

    machine.regions.back().rights = can_execute;
    CHECK(machine.run().reason == StopReason::breakpoint);
}

TEST_CASE("changed code runs after fence.i") {
    Machine machine({auipc(1), addi(2, 2, 1), sw(3, 1, 4), fence_i, jal(0, -12)});
    machine.regions[0].rights |= can_write;
    machine.hart.x[3] = ebreak;
    CHECK(machine.run(100).reason == StopReason::breakpoint);
    CHECK(machine.hart.x[2] == 1);
}

TEST_CASE("decoded code outlives forget_windows but not forget_code") {
    Machine machine({ebreak});
    machine.run();
    machine.code[0] = wfi;
    machine.interpreter.forget_windows();
    CHECK(machine.run().reason == StopReason::breakpoint);
    machine.interpreter.forget_code();
    CHECK(machine.run().reason == StopReason::wait_for_interrupt);
}

TEST_CASE("a program larger than the code cache runs correctly, twice") {
    constexpr size_t length = 400'000;
    Code code(length, addi(1, 1, 1));
    code.push_back(ebreak);
    Machine machine(code);
    CHECK(machine.run().reason == StopReason::breakpoint);
    CHECK(machine.restart().reason == StopReason::breakpoint);
    CHECK(machine.hart.x[1] == 2 * length);
}

TEST_CASE("stray bits in a restored hart are ignored or refused") {
    Machine machine({addi(1, 0, 0), csrr(2, csr_fcsr), ebreak});
    std::memset(&machine.hart, 0xff, sizeof(Hart));
    CHECK(machine.run().reason == StopReason::misaligned);
    machine.hart.pc -= 3;
    CHECK(machine.run().reason == StopReason::access_fault);
    CHECK(machine.restart().reason == StopReason::breakpoint);
    CHECK(machine.hart.x[1] == 0);
    CHECK(machine.hart.x[2] == 0xff);
}

TEST_CASE("random code that overwrites itself stays inside its window") {
    constexpr size_t length = 2048;
    constexpr uint32_t guard = 0xa5a5a5a5;
    std::mt19937_64 random(1);
    Code memory(3 * length, guard);
    std::generate_n(&memory[length], length, [&] {
        return instruction_set()[random() % instruction_set().size()].with(random());
    });
    Machine machine({});
    machine.attach(code_base, &memory[length], 4 * length, can_read | can_write | can_execute);

    for (int round = 0; round < 20'000; ++round) {
        for (size_t i = 0; i < machine.hart.x.size(); ++i) {
            machine.hart.x[i] = i % 4 == 0 ? random() : code_base + 4 * (random() % length);
            machine.hart.f[i] = random();
        }
        machine.hart.fcsr = random();
        machine.hart.pc = code_base + 4 * (random() % length);
        machine.run(200);
    }
    CHECK(std::count(memory.begin(), memory.begin() + length, guard) == length);
    CHECK(std::count(memory.end() - length, memory.end(), guard) == length);
}

}  // namespace vnpu::cpu::test
