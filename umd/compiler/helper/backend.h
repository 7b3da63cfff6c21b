// SPDX-License-Identifier: MIT
// LLVM from IR onwards. Each call prints its diagnostics, and throws Failed if any is an error.
#pragma once

#include <memory>

#include "compiler/helper/steps.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace vnpu::helper {

// From bitcode or text. The module is verified.
std::unique_ptr<llvm::Module> read_module(const std::string& name, const std::string& contents,
                                          llvm::LLVMContext& context);
std::string bitcode_of(llvm::Module& module);

// Assembly outside functions is read for its symbols too, by parts of LLVM that search no folders.
// So this gives the names after .incbin and .include their folders.
void locate_assembled_files(llvm::Module& module, const Strings& include_folders);

// Gives IR that names no target that of the tiles, and refuses IR for another.
void adopt_target(llvm::Module& module, const Target& target);

void optimise(llvm::Module& module, const Target& target);

// Whether any assembly in the module, inside a function or outside, holds one of the words.
bool assembly_mentions(const llvm::Module& module, std::initializer_list<std::string_view> words);

// Asks whoever generates the module's code for a diagnostic. `flag` is "-Rpass", "-Rpass-missed" or
// "-Rpass-analysis", with a pattern of passes, or "-Werror" or "-Wno" with "frame-larger-than".
void request_diagnostic(llvm::Module& module, std::string_view flag, std::string_view value);

// Both return an ELF object, unless asked for assembly.
std::string generate_code(llvm::Module& module, const Target& target,
                          const Strings& include_folders, bool as_assembly);

struct Assembly {
    std::string name;
    std::string text;  // preprocessed
    Strings include_folders;
    bool line_tables;
    std::string directory;  // for those
    std::vector<std::pair<std::string, std::string>> prefix_map;
};
std::string assemble(const Assembly& source, const Target& target);

}  // namespace vnpu::helper
