// SPDX-License-Identifier: MIT
// Runs clang and lld for the JIT.
#pragma once

#include <functional>

#include "compiler/jit/cache.h"
#include "compiler/jit/jit.h"
#include "compiler/jit/toolchain.h"

namespace vnpu::jit {

// The headers that every source can include: each name, with its text.
void for_each_kernel_header(const std::function<void(std::string_view, std::string_view)>& visit);

// Changes when LLVM is updated. Empty if lld is not installed.
std::string identify(const Toolchain& toolchain);

// C source whose definitions replace the weak ones of VNPU_SPECIALIZATION_CONSTANT.
std::string definitions_of(const std::vector<Constant>& constants);

// One run of the toolchain, in a folder of its own.
class Compilation {
public:
    Compilation(const Toolchain& toolchain, uint32_t generation, std::chrono::seconds limit);

    void add_ir(std::string_view contents);
    void add_source(const Source& source, bool as_ir);
    void add_constants(const std::vector<Constant>& constants);
    CacheEntry link(const char* what);

    // If so, the code may be that of the header's old contents.
    bool header_changed_meanwhile() const;

private:
    void compile(Command command, const std::string& name, std::string_view text, const char* what);
    void run(const Command& command, const std::string& output, const char* what,
             const char* program, const char* variable) const;

    // Names files as the caller knows them, not by the scratch folder.
    std::string log() const;

    const Toolchain& toolchain_;
    const uint32_t generation_;
    const std::filesystem::file_time_type start_ = std::filesystem::file_time_type::clock::now();
    const posix::TemporaryDirectory scratch_;
    const Confinement confinement_;
    std::vector<std::string> inputs_;
    std::vector<std::string> files_;
};

}  // namespace vnpu::jit
