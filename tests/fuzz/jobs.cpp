// SPDX-License-Identifier: MIT
// What any process can submit: commands and tile code. Whatever they are, the job ends, the
// firmware lives, and a job of another address space gives its result.
#include <random>

#include <vnpu/hw/isa.h>
#include <vnpu/hw/tensor.h>

#include "fuzz/job_seeds.h"
#include "fuzz/machine.h"
#include "fuzz/target.h"
#include "qemu-device/cpu/assembler.h"
#include "qemu-device/cpu/instruction_set.h"
#include "support/commands.h"

namespace vnpu::fuzz {
namespace {

bool run_beside_bystander(Machine& machine, std::string_view list) {
    machine.boot();
    machine.store(place::commands, list);
    machine.submit(Machine::subject, place::commands, list.size(), Machine::time_limit_ns);
    machine.step();
    machine.start_bystander();
    const vnpu_fault fault = machine.finish(Machine::subject);
    machine.check_bystander();
    return fault.cause == VNPU_FAULT_NONE;
}

bool run_commands(std::string_view input) {
    Machine machine;
    return run_beside_bystander(machine, input);
}

// The code follows.
struct CodeHeader {
    uint8_t generation;
    uint8_t threads;
    uint8_t blocks;
    uint8_t shared_units;
};

bool run_tile_code(std::string_view input) {
    const auto header = take<CodeHeader>(input);
    Machine machine(header.generation % 2 + 1);
    machine.store(place::code, input);
    const test::Launch launch{.grid = {header.blocks % 4U + 1, 1, 1},
                              .block = {header.threads + 1U, 1, 1},
                              .shared_size = header.shared_units * 16U};
    const std::vector<uint64_t> pointers{place::data, place::system + 0xff0, place::code,
                                         VNPU_TILE_CONSTANTS_BASE};
    return run_beside_bystander(
        machine, bytes_of(test::Commands().dispatch(place::code, pointers, launch).bytes));
}

namespace assembly = cpu::test;

constexpr uint32_t first_pointer = 5;  // x5 to x8 hold the arguments
constexpr uint32_t exit_thread = VNPU_OPCODE_CONTROL | VNPU_CONTROL_EXIT << 25;
constexpr uint32_t barrier = VNPU_OPCODE_CONTROL | VNPU_CONTROL_BARRIER << 25;

assembly::Code prologue() {
    constexpr uint32_t a0 = 10;
    assembly::Code code;
    for (int index = 0; index < 4; ++index) {
        code.push_back(assembly::ld(first_pointer + index, a0, 8 * index));
    }
    code.push_back(assembly::csrr(11, VNPU_CSR_THREAD_INDEX(0)));
    code.push_back(assembly::addi(12, 0, -77));
    return code;
}

// An instruction of the given kind that neither faults nor leaves the straight path.
uint32_t harmless(const assembly::Instruction& instruction, std::mt19937& random) {
    using assembly::Kind;
    const auto any = [&] { return static_cast<uint32_t>(11 + random() % 8); };
    const auto pointer = static_cast<uint32_t>(first_pointer + random() % 2);
    switch (instruction.kind) {
    case Kind::load:
        return instruction.with(assembly::i_type(0, any(), pointer, random() % 32));
    case Kind::store:
        return instruction.with(assembly::s_type(0, any(), pointer, random() % 32));
    case Kind::atomic:
        return instruction.with(assembly::registers(any(), pointer, any()));
    case Kind::branch:
        return instruction.with(assembly::b_type(0, any(), any(), 4));
    case Kind::csr:
        return instruction.with(assembly::i_type(0, any(), any(), assembly::csr_fflags));
    case Kind::jal:
    case Kind::jalr:
        return assembly::jal(any(), 4);
    default:
        return instruction.with(assembly::registers(any(), any(), any(), any()));
    }
}

// A descriptor lies behind the code, where the fuzzer can change it.
std::string tensor_program() {
    constexpr int descriptor_at = 64;
    assembly::Code code = prologue();
    code.push_back(assembly::addi(9, first_pointer + 2, descriptor_at));
    code.push_back(VNPU_OPCODE_TENSOR | assembly::registers(0, 9) | VNPU_TENSOR_FILL << 25);
    code.resize(descriptor_at / 4, exit_thread);
    vnpu_tensor_fill fill{.size = sizeof(fill), .value = 1};
    fill.shape = {.rank = 2, .extent = {30, 40}};
    fill.out = {.address = place::system, .format = VNPU_FORMAT_F32, .stride = {50, 1}};
    return bytes_of(code) + bytes_of(fill);
}

std::vector<std::string> tile_programs(size_t wanted) {
    constexpr size_t instructions_each = 8;
    std::mt19937 random(1);
    const std::string header = bytes_of(CodeHeader{1, 1, 1, 4});
    std::vector<std::string> programs{header + tensor_program()};
    const auto& instructions = assembly::instruction_set();
    for (size_t first = 0; first < instructions.size(); first += instructions_each) {
        assembly::Code code = prologue();
        for (size_t index = first; index < first + instructions_each; ++index) {
            code.push_back(harmless(instructions[index % instructions.size()], random));
        }
        code.insert(code.end(), {barrier, exit_thread});
        programs.push_back(header + bytes_of(code));
    }
    return spread(programs, wanted);
}

}  // namespace

const Target commands{"commands", 1024,
                      [](size_t wanted) { return spread(command_lists(), wanted); }, run_commands};
const Target tile_code{"tile-code", 1024, tile_programs, run_tile_code};

}  // namespace vnpu::fuzz
