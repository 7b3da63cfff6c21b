// SPDX-License-Identifier: MIT
#include "compiler/jit/compilation.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <vnpu/kernel/abi.h>

#include <algorithm>

extern "C" const char vnpu_jit_kernel_headers[];

namespace vnpu::jit {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_log_size = 64 << 10;

}  // namespace

void for_each_kernel_header(const std::function<void(std::string_view, std::string_view)>& visit) {
    for (const char* next = vnpu_jit_kernel_headers; *next != '\0';) {
        const std::string_view name = next, text = name.end() + 1;
        visit(name, text);
        next = text.end() + 1;
    }
}

std::string identify(const Toolchain& toolchain) {
    const auto describe = [](const std::string& program) -> std::string {
        if (program.find('/') == std::string::npos) {
            return program;
        }
        struct stat status {};
        if (stat(program.c_str(), &status) != 0) {
            return "";
        }
        return fmt::format("{} ({} bytes, {})", program, status.st_size, status.st_mtime);
    };
    const std::string linker = describe(toolchain.linker);
    return linker.empty() ? "" : linker + " " + describe(toolchain.compiler);
}

std::string definitions_of(const std::vector<Constant>& constants) {
    std::string source;
    for (const auto& [name, value] : constants) {
        source += fmt::format("_Alignas({}) const unsigned char {}{}[] = {{",
                              VNPU_SPECIALIZATION_ALIGNMENT, VNPU_SPECIALIZATION_PREFIX, name);
        for (const char byte : value) {
            source += fmt::format("{},", static_cast<unsigned char>(byte));
        }
        source += "};\n";
    }
    return source;
}

Compilation::Compilation(const Toolchain& toolchain, uint32_t generation,
                         std::chrono::seconds limit)
    : toolchain_(toolchain),
      generation_(generation),
      confinement_{scratch_.write("log", ""), limit} {}

void Compilation::add_ir(std::string_view contents) {
    inputs_.push_back(scratch_.write(fmt::format("ir-{}", inputs_.size()), contents));
}

void Compilation::add_source(const Source& source, bool as_ir) {
    for_each_kernel_header([&](std::string_view name, std::string_view text) {
        scratch_.write(fmt::format("include/{}", name), text);
    });
    Command command = toolchain_.compile(Language::cpp, generation_);
    command.push_back("-I" + scratch_.file("include"));
    command.insert(command.end(), source.options.begin(), source.options.end());
    if (as_ir) {
        command.emplace_back(emit_ir_flag);
    }
    command.insert(command.end(), {"-MMD", "-MT", "code", "-MF", scratch_.file("rule")});
    compile(command, "source/" + source.name, source.text, "the source");

    for (std::string& file : prerequisites_of(posix::read_file(scratch_.file("rule")))) {
        if (!fs::path(file).lexically_normal().string().starts_with(scratch_.file(""))) {
            files_.push_back(std::move(file));
        }
    }
}

void Compilation::add_constants(const std::vector<Constant>& constants) {
    Command command = toolchain_.compile(Language::c, generation_);
    command.insert(command.end(), {emit_ir_flag, "-g0"});
    compile(command, "constants.c", definitions_of(constants), "the specialisation constants");
}

CacheEntry Compilation::link(const char* what) {
    const std::string output = scratch_.file("kernels.elf");
    run(toolchain_.link(inputs_, output, scratch_), output, what, "lld", "VNPU_LLD");
    return {posix::read_file(output), log(), identify(toolchain_), files_};
}

bool Compilation::header_changed_meanwhile() const {
    return std::any_of(files_.begin(), files_.end(), [&](const std::string& file) {
        std::error_code gone;
        return fs::last_write_time(file, gone) > start_;
    });
}

void Compilation::compile(Command command, const std::string& name, std::string_view text,
                          const char* what) {
    const fs::path source = scratch_.write(name, text);
    const std::string object = scratch_.file(fmt::format("object-{}", inputs_.size()));
    command.insert(command.end(), {"-fno-crash-diagnostics", "-fdebug-compilation-dir=.",
                                   "-ffile-prefix-map=" + scratch_.file("include/") + "=",
                                   "-ffile-prefix-map=" + scratch_.file("source/") + "=", "-c",
                                   source, "-o", object});
    run(command, object, what, "clang", "VNPU_CLANG");
    inputs_.push_back(object);
}

void Compilation::run(const Command& command, const std::string& output, const char* what,
                      const char* program, const char* variable) const {
    std::string cause;
    try {
        if (run_confined(command, confinement_) && fs::exists(output)) {
            return;
        }
    } catch (const MissingProgram& error) {
        throw MissingProgram(
            fmt::format("compiling {} needs LLVM's {}: install it, or name it in {} ({})", what,
                        program, variable, error.what()));
    } catch (const ProgramFailed& error) {
        cause = std::string(" ") + error.what();
    }
    const std::string messages = log();
    throw ProgramFailed(fmt::format("cannot compile {}:{}{}{}", what, cause,
                                    messages.empty() ? "" : "\n", messages));
}

std::string Compilation::log() const {
    std::string text = posix::read_file(confinement_.log_file).substr(0, max_log_size);
    for (const char* folder : {"source/", "include/", ""}) {
        const std::string prefix = scratch_.file(folder);
        for (size_t at = 0; (at = text.find(prefix, at)) != std::string::npos;) {
            text.erase(at, prefix.size());
        }
    }
    std::erase(text, '\0');
    text.erase(text.find_last_not_of('\n') + 1);
    return text;
}

}  // namespace vnpu::jit
