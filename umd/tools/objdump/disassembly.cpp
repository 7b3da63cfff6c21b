// SPDX-License-Identifier: MIT
#include "objdump/disassembly.h"

#include <charconv>
#include <optional>
#include <span>

#include <fmt/core.h>

#include <vnpu/hw/instruction_word.hpp>
#include <vnpu/hw/tensor.h>

#include "common/text.h"
#include "compiler/fatbin/bytes.h"
#include "compiler/fatbin/image.h"
#include "compiler/toolchain/config.h"
#include "compiler/toolchain/process.h"
#include "objdump/listing.h"
#include "support/posix/files.h"

namespace vnpu::objdump {
namespace {

constexpr const char* registers[] = {"zero", "ra", "sp",  "gp",  "tp", "t0", "t1", "t2",
                                     "s0",   "s1", "a0",  "a1",  "a2", "a3", "a4", "a5",
                                     "a6",   "a7", "s2",  "s3",  "s4", "s5", "s6", "s7",
                                     "s8",   "s9", "s10", "s11", "t3", "t4", "t5", "t6"};

struct Operation {
    unsigned number;
    const char* name;
};

#define VNPU_OPERATION(id, number, mnemonic, ...) {number, #mnemonic},
constexpr Operation control_operations[] = {VNPU_CONTROL_OPS(VNPU_OPERATION)};
constexpr Operation tensor_operations[] = {VNPU_TENSOR_OPS(VNPU_OPERATION)};
#undef VNPU_OPERATION

std::optional<std::string> name_in(std::span<const Operation> operations, unsigned number) {
    for (const Operation& operation : operations) {
        if (operation.number == number) {
            return operation.name;
        }
    }
    return std::nullopt;
}

std::optional<std::string> csr_name(unsigned number) {
    constexpr Operation with_axes[] = {{VNPU_CSR_THREAD_INDEX(0), "thread_index"},
                                       {VNPU_CSR_BLOCK_SIZE(0), "block_size"},
                                       {VNPU_CSR_BLOCK_INDEX(0), "block_index"},
                                       {VNPU_CSR_GRID_SIZE(0), "grid_size"},
                                       {VNPU_CSR_GRID_OFFSET(0), "grid_offset"}};
    constexpr Operation others[] = {
        {VNPU_CSR_TILE_INDEX, "tile_index"},   {VNPU_CSR_GENERATION, "generation"},
        {VNPU_CSR_SHARED_SIZE, "shared_size"}, {VNPU_CSR_WORK_LIMIT, "work_limit"},
        {VNPU_CSR_FORMATS, "formats"},         {VNPU_CSR_TENSOR_OPS, "tensor_ops"}};
    for (unsigned axis = 0; axis < 3; ++axis) {
        if (const auto name = name_in(with_axes, number - axis)) {
            return *name + '.' + "xyz"[axis];
        }
    }
    return name_in(others, number);
}

// Empty for all that LLVM knows, and for what a tile would refuse.
std::optional<std::string> decode(hw::Word in) {
    constexpr unsigned csr_read_and_set = 2;
    if (in.opcode() == hw::Opcode::system && in.funct3() == csr_read_and_set && in.rs1() == 0) {
        if (const auto name = csr_name(in.csr())) {
            return fmt::format("csrr\t{}, {}", registers[in.rd()], *name);
        }
    }
    if (in.is_tensor()) {
        const char* suffix = (in.funct7() & VNPU_TENSOR_TRY) != 0 ? ".try" : "";
        if (const auto name = name_in(tensor_operations, in.funct7() & ~VNPU_TENSOR_TRY)) {
            return fmt::format("tensor.{}{}\t({})", *name, suffix, registers[in.rs1()]);
        }
    }
    if (const auto name = name_in(control_operations, in.funct7()); name && in.is_control()) {
        if (in.funct7() == VNPU_CONTROL_TRAP || in.rs1() != 0 || in.rs2() != 0) {
            return fmt::format("vnpu.{}\t{}, {}", *name, registers[in.rs1()], registers[in.rs2()]);
        }
        return "vnpu." + *name;
    }
    return std::nullopt;
}

// llvm-objdump prints an instruction as "  ADDRESS: <tab>TEXT".
std::string rewrite(std::string_view line, std::span<const std::byte> code) {
    const std::string_view rest = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    uint64_t address = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), address, 16);
    const size_t tab = line.find('\t');
    if (error != std::errc() || end == rest.end() || *end != ':' || tab == std::string_view::npos ||
        address > code.size() - sizeof(uint32_t)) {
        return tools::printable_lines(line);
    }
    const auto word = fatbin::read<uint32_t>(code, address, "an instruction");
    const std::string text =
        decode(hw::Word{word}).value_or(tools::printable_lines(line.substr(tab + 1)));
    const size_t gap = text.find('\t');
    if (gap == std::string::npos) {
        return fmt::format("{:8x}:  {:08x}  {}", address, word, text);
    }
    return fmt::format("{:8x}:  {:08x}  {:<9} {}", address, word, text.substr(0, gap),
                       text.substr(gap + 1));
}

// What an LLVM program prints for `input`, without the lines that name our scratch file.
std::vector<std::string> lines_from(const char* variable, toolchain::Command command,
                                    std::string_view input) {
    const std::string name = command[0];
    command[0] = toolchain::chosen_program(
        variable, fmt::format("{}/{}", toolchain::config::llvm_programs, name));
    const posix::TemporaryDirectory scratch;
    command.push_back(scratch.write("section", input));
    try {
        if (!toolchain::run(command, scratch.file("text"))) {
            throw std::runtime_error(name + " cannot read the section");
        }
    } catch (const toolchain::MissingProgram& error) {
        throw std::runtime_error(
            fmt::format("disassembling needs {}: install LLVM, or name it in {} ({})", name,
                        variable, error.what()));
    }
    const std::string text = posix::read_file(scratch.file("text"));
    std::vector<std::string> lines;
    for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        end = std::min(text.find('\n', start), text.size());
        std::string line = text.substr(start, end - start);
        if (line.ends_with('\r')) {
            line.pop_back();
        }
        if (line.find(command.back()) == std::string::npos && !(lines.empty() && line.empty())) {
            lines.push_back(std::move(line));
        }
    }
    return lines;
}

}  // namespace

std::string disassemble(std::string_view elf, Annotations annotations) {
    const std::vector<std::byte> code = fatbin::Image::from_elf(posix::bytes_of(elf)).relocated(0);
    toolchain::Command command = {"llvm-objdump", "--disassemble", "--no-show-raw-insn",
                                  "--demangle",
                                  fmt::format("--mattr={}", toolchain::config::base_features)};
    if (annotations.lines) {
        command.emplace_back("--line-numbers");
    }
    if (annotations.source) {
        command.emplace_back("--source");
    }
    std::string text;
    for (const std::string& line : lines_from("VNPU_LLVM_OBJDUMP", command, elf)) {
        text += rewrite(line, code) + '\n';
    }
    return text;
}

std::string disassemble_bitcode(std::string_view bitcode) {
    std::string text;
    for (const std::string& line : lines_from("VNPU_LLVM_DIS", {"llvm-dis", "-o", "-"}, bitcode)) {
        text += tools::printable_lines(line) + '\n';
    }
    return text;
}

}  // namespace vnpu::objdump
