// SPDX-License-Identifier: MIT
// Runs one program on qemu-riscv64 and on the interpreter.
#pragma once

#include <cstdint>
#include <vector>

#include "qemu-device/cpu/assembler.h"

namespace vnpu::cpu::test {

using Data = std::vector<uint64_t>;

// It is loaded at code_base and data_base, sets every register that it reads, and ends by running
// off the end of its code.
struct Program {
    Code code;
    Data data;
};

// Both return the data as the program leaves it, and throw if it does not reach its end.
Data run_on_qemu(const Program& program);
// The interpreter is stopped after every `slice` instructions.
Data run_on_interpreter(const Program& program, int64_t slice);

}  // namespace vnpu::cpu::test
