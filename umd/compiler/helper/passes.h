// SPDX-License-Identifier: MIT
// Our own passes. They run on the whole program's IR, whatever languages it came from, between
// merging and code generation. run_passes() is their list.
#pragma once

#include "compiler/helper/steps.h"

namespace llvm {
class Function;
class GlobalVariable;
class Module;
}  // namespace llvm

namespace vnpu::helper {

// Metadata on a kernel's entry function, each with one operand for each argument. The first three
// are as clang writes them for OpenCL C. The last holds a vnpu_type_kind.
inline constexpr const char* argument_names = "kernel_arg_name";
inline constexpr const char* argument_types = "kernel_arg_type";
inline constexpr const char* argument_address_spaces = "kernel_arg_addr_space";
inline constexpr const char* argument_kinds = "vnpu.arg_kind";

struct Kernel {
    llvm::GlobalVariable* record;  // its vnpu_kernel_record
    llvm::Function* entry;
    uint32_t shared_size;
};

struct Program {
    llvm::Module& module;
    const Target& target;
    const std::vector<Named>& constants;
    bool is_merged;        // from several objects, each optimised without the others
    bool has_unseen_code;  // such as an assembled object, which may use anything in the module
    std::vector<Kernel> kernels;
};

void run_passes(Program& program);

// The symbol of the block that holds all shared variables. It must be first in the scratchpad.
inline constexpr const char* shared_block = "vnpu.shared";

// Whether the function is defined elsewhere, and may use the module's own.
bool may_call_back(const llvm::Function& function);

// Gives each shared variable its place and each kernel its size.
void lay_out_shared_memory(Program& program);

}  // namespace vnpu::helper
