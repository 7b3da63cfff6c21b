// SPDX-License-Identifier: MIT
// The interpreter against qemu-riscv64. VNPU_TEST_SEED=N tries other programs.
#include <algorithm>
#include <cfenv>
#include <cstdlib>
#include <cstring>
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <fmt/core.h>

#include "qemu-device/cpu/instruction_set.h"
#include "qemu-device/cpu/machine.h"
#include "qemu-device/cpu/operands.h"
#include "qemu-device/cpu/reference.h"

namespace vnpu::cpu::test {
namespace {

constexpr Source sources[] = {Source::integer, Source::binary16, Source::binary32,
                              Source::binary64};
constexpr uint32_t rounding_modes[] = {0, 1, 2, 3, 4, 7};
constexpr uint32_t static_rounding_modes = 5;

uint64_t first_seed() {
    const char* text = std::getenv("VNPU_TEST_SEED");
    return text != nullptr ? std::strtoull(text, nullptr, 0) : 1;
}

size_t first_difference(const Data& a, const Data& b) {
    if (std::memcmp(a.data(), b.data(), a.size() * sizeof(uint64_t)) == 0) {
        return a.size();
    }
    return std::mismatch(a.begin(), a.end(), b.begin()).first - a.begin();
}

// A sweep applies instruction words to rows of data. A row holds three operands and fcsr, and then
// each word's result as an integer register, as a floating-point one, and fcsr.
constexpr size_t row_inputs = 4;
constexpr size_t word_outputs = 3;

Data make_rows(Source source, size_t words) {
    std::mt19937_64 random(first_seed());
    Data data;
    for (const Operands& operands : make_operands(source, first_seed(), 5000)) {
        data.insert(data.end(), operands.begin(), operands.end());
        // Some shortcuts are taken only once `inexact` is set.
        data.push_back(random() % static_rounding_modes << 5 | random() % 2);
        data.resize(data.size() + words * word_outputs);
    }
    return data;
}

Code sweep_code(const Code& words, size_t data_size) {
    enum : uint32_t { result = 4, fcsr = 5, scratch = 6, row = 7, end = 8 };
    Code code = {addi(result, 0, 0)};
    load_constant(code, row, data_base);
    load_constant(code, end, data_base + data_size * sizeof(uint64_t));
    const size_t loop = code.size();
    code.insert(code.end(), {ld(1, row, 0), ld(2, row, 8), fld(1, row, 0), fld(2, row, 8),
                             fld(3, row, 16), fld(result, row, 16), ld(fcsr, row, 24)});
    int offset = row_inputs * sizeof(uint64_t);
    for (const uint32_t word : words) {
        code.insert(code.end(),
                    {csrw(csr_fcsr, fcsr), word, csrr(scratch, csr_fcsr), sd(result, row, offset),
                     fsd(result, row, offset + 8), sd(scratch, row, offset + 16)});
        offset += word_outputs * sizeof(uint64_t);
    }
    code.push_back(addi(row, row, offset));
    code.push_back(bne(row, end, -4 * static_cast<int>(code.size() - loop)));
    return code;
}

// One word for each rounding mode, or for several immediates.
Code variants(const Instruction& instruction) {
    constexpr uint32_t immediates[] = {0, 1, 31, 0x7ff, 0x800, 0xfff};
    const bool has_immediate = (instruction.match & 0x70) == 0x10;
    Code words;
    for (size_t i = 0; i < std::size(rounding_modes); ++i) {
        words.push_back(instruction.with(has_immediate
                                             ? i_type(0, 4, 1, immediates[i])
                                             : registers(4, 1, 2, 3) | rounding_modes[i] << 12));
    }
    return words;
}

void check_sweep(const Instruction& instruction, const Data& rows) {
    const Code words = variants(instruction);
    const Program program = {sweep_code(words, rows.size()), rows};
    const Data expected = run_on_qemu(program);
    const Data actual = run_on_interpreter(program, 1'000'000);

    const size_t at = first_difference(expected, actual);
    std::string difference;
    if (at != expected.size()) {
        const size_t column = at % (row_inputs + words.size() * word_outputs);
        const uint64_t* row = &rows[at - column];
        const char* outputs[] = {"x[rd]", "f[rd]", "fcsr"};
        difference = fmt::format(
            "{} ({:08x}) of {:#x}, {:#x}, {:#x} with fcsr {:#x}: {} is {:#x}, not {:#x}",
            instruction.name, words[(column - row_inputs) / word_outputs], row[0], row[1], row[2],
            row[3], outputs[(column - row_inputs) % word_outputs], actual[at], expected[at]);
    }
    INFO(difference);
    CHECK(difference.empty());
}

// Every instruction in random order, with random registers. Branches only go forwards, and the
// whole repeats a few times, so that decoded code is reused.
class RandomProgram {
public:
    explicit RandomProgram(uint64_t seed) : random_(seed) {
        for (const Source source : sources) {
            for (const Operands& operands : make_operands(source, seed, 3000)) {
                if (random_() % 16 == 0) {
                    program_.data.push_back(operands[0]);
                }
            }
        }
        std::shuffle(program_.data.begin(), program_.data.end(), random_);
        program_.data.resize(scratch_size / sizeof(uint64_t));
    }

    Program build() {
        Code& code = program_.code;
        load_constant(code, scratch, data_base + scratch_size / 2);
        load_constant(code, log, data_base + scratch_size);
        code.push_back(addi(rounds_left, 0, rounds));
        const size_t start = code.size();
        for (int i = 0; i < blocks; ++i) {
            append_block();
        }
        code.insert(code.end(), {addi(rounds_left, rounds_left, -1),
                                 b_type(instruction("beq").match, rounds_left, 0, 8)});
        code.push_back(jal(0, -4 * static_cast<int>(code.size() - start)));
        program_.data.resize(program_.data.size() + size_t{rounds} * blocks * log_words);
        return program_;
    }

private:
    // Random operands use the registers below these.
    enum : uint32_t { temporary = 28, rounds_left, log, scratch };
    static constexpr uint32_t scratch_size = 4096 + 16;
    static constexpr int rounds = 3;
    static constexpr int blocks = 40;
    static constexpr int block_length = 60;
    static constexpr int log_words = 2 * temporary + 1;

    uint32_t below(uint64_t limit) { return random_() % limit; }
    uint32_t any_register() { return below(temporary); }
    // Reaches both ends of an immediate's range, at any alignment.
    uint32_t any_offset() { return below(4096) - 2048; }
    int aligned_offset() { return static_cast<int>(any_offset() & ~7U); }

    // Fresh values in, and every register out to the log, keep errors from being overwritten.
    void append_block() {
        Code& code = program_.code;
        for (uint32_t i = 0; i < temporary; ++i) {
            code.insert(code.end(),
                        {ld(i, scratch, aligned_offset()), fld(i, scratch, aligned_offset())});
        }
        for (int i = 0; i < block_length; ++i) {
            append(code, instruction_set()[below(instruction_set().size())]);
        }
        for (int i = 0; i < static_cast<int>(temporary); ++i) {
            code.insert(code.end(), {sd(i, log, 16 * i), fsd(i, log, 16 * i + 8)});
        }
        code.insert(code.end(), {csrr(temporary, csr_fcsr), sd(temporary, log, 8 * log_words - 8),
                                 addi(log, log, 8 * log_words)});
    }

    void append(Code& code, const Instruction& chosen) {
        const uint32_t rd = any_register();
        const uint32_t rs1 = any_register();
        const uint32_t rs2 = any_register();
        const uint32_t noise = random_();
        switch (chosen.kind) {
        case Kind::compute:
            return code.push_back(
                chosen.with(registers(rd, rs1, rs2) | (noise & ~registers(31, 31, 31))));
        case Kind::rounded:
            return code.push_back(
                chosen.with(registers(rd, rs1, rs2, any_register()) |
                            rounding_modes[below(std::size(rounding_modes))] << 12));
        case Kind::load:
            return code.push_back(i_type(chosen.match, rd, scratch, any_offset()));
        case Kind::store:
            return code.push_back(s_type(chosen.match, rs2, scratch, any_offset()));
        case Kind::atomic:
            return append_atomic(code, chosen, rd, rs2);
        case Kind::csr:
            // The second keeps frm valid.
            code.insert(code.end(), {i_type(chosen.match, rd, rs1, csr_fflags + below(3)),
                                     i_type(instruction("csrrwi").match, any_register(),
                                            below(static_rounding_modes), csr_frm)});
            return;
        case Kind::fence:
            return code.push_back(chosen.name == "fence" ? chosen.with(noise & 0x0ff00000)
                                                         : chosen.match);
        default:
            return append_jump(code, chosen, rd, rs1, below(4) == 0 ? rs1 : rs2);
        }
    }

    void append_atomic(Code& code, const Instruction& chosen, uint32_t rd, uint32_t rs2) {
        const uint32_t fields = registers(rd, temporary, rs2) | below(4) << 25;
        const std::string width = chosen.name.substr(chosen.name.size() - 2);
        code.insert(code.end(), {addi(temporary, scratch, aligned_offset()), chosen.with(fields)});
        if (chosen.name.starts_with("lr")) {
            code.push_back(
                instruction("sc" + width).with(registers(any_register(), temporary, rs2)));
        }
    }

    void append_jump(Code& code, const Instruction& chosen, uint32_t rd, uint32_t rs1,
                     uint32_t rs2) {
        const Code skipped(below(8) == 0 ? below(600) : below(4), addi(rs1, rs1, 1));
        const uint32_t offset = 4 * (skipped.size() + 1);
        if (chosen.kind == Kind::branch) {
            code.push_back(b_type(chosen.match, rs1, rs2, offset));
        } else if (chosen.kind == Kind::jal) {
            code.push_back(jal(rd, offset));
        } else {
            // jalr drops the lowest bit of its target, and may link into its own base.
            const int rest = static_cast<int>(offset + 8 + below(2)) - 2000;
            code.insert(code.end(), {auipc(temporary), addi(temporary, temporary, 2000),
                                     jalr(below(2) == 0 ? rd : temporary, temporary, rest)});
        }
        code.insert(code.end(), skipped.begin(), skipped.end());
    }

    std::mt19937_64 random_;
    Program program_;
};

}  // namespace

TEST_CASE("every computation matches qemu-riscv64 on special and random operands", "[qemu]") {
    for (const Source source : sources) {
        const Data rows = make_rows(source, std::size(rounding_modes));
        for (const Instruction& candidate : instruction_set()) {
            if (candidate.source == source &&
                (candidate.kind == Kind::compute || candidate.kind == Kind::rounded)) {
                check_sweep(candidate, rows);
            }
        }
    }
}

TEST_CASE("random programs match qemu-riscv64, however they are sliced", "[qemu]") {
    for (uint64_t seed = first_seed(); seed < first_seed() + 20; ++seed) {
        const Program program = RandomProgram(seed).build();
        const Data expected = run_on_qemu(program);
        for (const int64_t slice : {1, 7, 1'000'000}) {
            CAPTURE(seed, slice);
            CHECK(first_difference(expected, run_on_interpreter(program, slice)) ==
                  expected.size());
        }
    }
}

TEST_CASE("the host's rounding mode changes no result, and is left alone", "[qemu]") {
    const Data rows = make_rows(Source::binary32, std::size(rounding_modes));
    for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
        std::fesetround(mode);
        check_sweep(instruction("fmul.s"), rows);
        CHECK(std::fegetround() == mode);
        std::fesetround(FE_TONEAREST);
    }
}

}  // namespace vnpu::cpu::test
