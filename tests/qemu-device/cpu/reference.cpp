// SPDX-License-Identifier: MIT
#include "qemu-device/cpu/reference.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>

#include <fmt/core.h>

#include "qemu-device/cpu/machine.h"

namespace vnpu::cpu::test {
namespace {

constexpr uint64_t page_size = 4096;

// Makes the Linux system calls write(1, data, size) and exit(0).
void append_dump_and_exit(Code& code, size_t size) {
    enum : uint32_t { a0 = 10, a1 = 11, a2 = 12, a7 = 17 };
    load_constant(code, a1, data_base);
    load_constant(code, a2, size);
    code.insert(code.end(), {addi(a0, 0, 1), addi(a7, 0, 64), ecall});
    code.insert(code.end(), {addi(a0, 0, 0), addi(a7, 0, 93), ecall});
}

void write_at(int file, uint64_t offset, const void* data, size_t size) {
    if (pwrite(file, data, size, static_cast<off_t>(offset)) != static_cast<ssize_t>(size)) {
        throw std::runtime_error("cannot write the program for qemu-riscv64");
    }
}

// Each segment's offset in the (sparse) file is its address.
void write_elf(int file, const Program& program) {
    const size_t data_size = program.data.size() * sizeof(uint64_t);
    Code code = program.code;
    append_dump_and_exit(code, data_size);
    const size_t code_size = code.size() * sizeof(uint32_t);

    const Elf64_Phdr segments[] = {
        {PT_LOAD, PF_R | PF_X, code_base, code_base, code_base, code_size, code_size, page_size},
        {PT_LOAD, PF_R | PF_W, data_base, data_base, data_base, data_size, data_size, page_size},
    };
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_RISCV,
        .e_version = EV_CURRENT,
        .e_entry = code_base,
        .e_phoff = sizeof(Elf64_Ehdr),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = std::size(segments),
    };
    write_at(file, 0, &header, sizeof(header));
    write_at(file, header.e_phoff, segments, sizeof(segments));
    write_at(file, code_base, code.data(), code_size);
    write_at(file, data_base, program.data.data(), data_size);
}

std::optional<Data> try_qemu(const char* cpu, const Program& program) {
    const int file = memfd_create("program", 0);
    write_elf(file, program);
    const std::string command =
        fmt::format("exec qemu-riscv64 -cpu {} /proc/self/fd/{} 2>/dev/null", cpu, file);
    FILE* output = popen(command.c_str(), "r");
    close(file);
    if (output == nullptr) {
        return std::nullopt;
    }
    Data data(program.data.size());
    const size_t count = fread(data.data(), sizeof(uint64_t), data.size(), output);
    if (pclose(output) != 0 || count != data.size()) {
        return std::nullopt;
    }
    return data;
}

// QEMU releases differ in how they spell the extension.
const char* find_cpu_option() {
    for (const char* cpu : {"rv64,zfh=true", "rv64,Zfh=true"}) {
        if (try_qemu(cpu, {.data = {0}})) {
            return cpu;
        }
    }
    throw std::runtime_error("cannot run qemu-riscv64 with Zfh: install the qemu-user package");
}

}  // namespace

Data run_on_qemu(const Program& program) {
    static const char* const cpu = find_cpu_option();
    std::optional<Data> data = try_qemu(cpu, program);
    if (!data) {
        throw std::runtime_error("the program failed on qemu-riscv64");
    }
    return std::move(*data);
}

Data run_on_interpreter(const Program& program, int64_t slice) {
    Code code = program.code;
    code.push_back(ebreak);
    Machine machine(code);
    Data data = program.data;
    machine.attach(data_base, data.data(), data.size() * sizeof(uint64_t));

    Stop stop;
    while (stop.reason == StopReason::budget) {
        stop = machine.run(slice);
    }
    if (stop.reason != StopReason::breakpoint) {
        throw std::runtime_error(fmt::format("the interpreter stopped at {:#x} ({:08x}), reason {}",
                                             machine.hart.pc, stop.instruction,
                                             static_cast<int>(stop.reason)));
    }
    return data;
}

}  // namespace vnpu::cpu::test
