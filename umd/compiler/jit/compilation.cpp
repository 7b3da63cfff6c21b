// SPDX-License-Identifier: MIT
#include "compiler/jit/compilation.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/posix/files.h"

extern "C" const char vnpu_jit_kernel_headers[];

namespace vnpu::jit {
namespace {

namespace fs = std::filesystem;
using namespace toolchain;

constexpr size_t max_log_size = 64 << 10;
constexpr std::string_view main_header = "vnpu/kernel/kernel.h";

std::string source_folder() {
    return std::string(memory_root) + "source/";
}

std::vector<Named> kernel_headers() {
    std::vector<Named> headers;
    for (const char* next = vnpu_jit_kernel_headers; *next != '\0';) {
        const std::string_view name = next, text = name.end() + 1;
        headers.push_back({std::string(fixed_headers).append(name), std::string(text)});
        next = text.end() + 1;
    }
    return headers;
}

// Whether only space and plain comments come before the line that includes the main header.
bool starts_with_main_header(std::string_view text) {
    for (;;) {
        text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
        if (!text.starts_with("//") && !text.starts_with("/*")) {
            return text.starts_with(fmt::format("#include <{}>", main_header));
        }
        const std::string_view closer = text[1] == '/' ? "\n" : "*/";
        const size_t end = text.find(closer, 2);
        if (end == text.npos || text.substr(0, end).find_first_of("\\\r") < end - 1 ||
            text[end - 1] == '\\') {
            return false;
        }
        text.remove_prefix(end + closer.size());
    }
}

}  // namespace

Digest kernel_headers_digest() {
    const char* end = vnpu_jit_kernel_headers;
    while (*end != '\0') {
        end += std::strlen(end) + 1;
    }
    return Digest().add({vnpu_jit_kernel_headers, end});
}

std::string Compilation::compile(const Source& source) {
    CompileRequest request = {.path = source_folder() + source.name,
                              .language = source.language,
                              .generation = generation_,
                              .flags = {fmt::format("-I{}", fixed_headers), "-I" + source_folder(),
                                        fmt::format("-ffile-prefix-map={}=", fixed_headers),
                                        fmt::format("-ffile-prefix-map={}=", source_folder())},
                              .files = kernel_headers()};
    request.files.push_back({request.path, source.text});
    for (const auto& [name, text] : source.headers) {
        request.files.push_back({source_folder() + name, text});
    }
    for (const std::string& option : source.options) {
        request.flags.push_back(option);
        if (option.starts_with("-I")) {
            include_folders_.push_back(option.substr(2));
        }
    }
    if (source.language == Language::cpp && starts_with_main_header(source.text)) {
        request.first_header = main_header;
    }
    return run(request);
}

std::string Compilation::link(std::vector<Named> inputs, const std::vector<Constant>& constants) {
    LinkRequest request = {.inputs = std::move(inputs),
                           .generation = generation_,
                           .include_folders = include_folders_};
    for (const Constant& constant : constants) {
        request.constants.push_back({constant.name, constant.value});
    }
    std::string elf = run(request);
    check_declared(constants, fatbin::Image::from_elf(posix::bytes_of(elf)));
    return elf;
}

std::string Compilation::archive(std::vector<Named> members) {
    return run(ArchiveRequest{std::move(members)});
}

template <typename Request>
std::string Compilation::run(const Request& request) try {
    Reply reply = helper_->run(request, limit_);
    log_ += reply.log;
    assembles_files_ |= reply.assembles_files;
    if (!reply.succeeded) {
        throw ProgramFailed(fmt::format("cannot compile {}:\n{}", what_, log()));
    }
    if (!reply.llvm_flags.empty()) {
        throw BadRequest(fmt::format("the flags give LLVM {}, which only vnpu-cc can do",
                                     reply.llvm_flags.front()));
    }
    // The cache's producer stands for clang's own headers.
    const auto is_callers = [](const std::string& file) {
        return !file.starts_with(config::clang_resources);
    };
    std::ranges::copy_if(reply.read, std::back_inserter(read_), is_callers);
    std::ranges::copy_if(reply.absent, std::back_inserter(absent_), is_callers);
    return std::move(reply.output);
} catch (const MissingProgram& error) {
    throw MissingProgram(
        fmt::format("compiling {} needs vnpu-compiler and LLVM: install them, or name the first in "
                    "VNPU_COMPILER_HELPER ({})",
                    what_, error.what()));
}

// Names files as the caller knows them.
std::string Compilation::log() const {
    std::string text = log_.substr(0, max_log_size);
    for (const std::string& prefix : {source_folder(), std::string(fixed_headers)}) {
        for (size_t at = 0; (at = text.find(prefix, at)) != std::string::npos;) {
            text.erase(at, prefix.size());
        }
    }
    std::erase(text, '\0');
    text.erase(text.find_last_not_of('\n') + 1);
    return text;
}

std::vector<std::string> Compilation::files() const {
    std::vector<std::string> all = read_;
    all.insert(all.end(), absent_.begin(), absent_.end());
    return all;
}

bool Compilation::can_be_cached() const {
    std::error_code gone;
    const auto has_changed = [&](const std::string& file) {
        return fs::last_write_time(file, gone) > start_ || gone;
    };
    const auto has_appeared = [&](const std::string& file) { return fs::exists(file, gone); };
    return !assembles_files_ && std::ranges::none_of(read_, has_changed) &&
           std::ranges::none_of(absent_, has_appeared);
}

}  // namespace vnpu::jit
