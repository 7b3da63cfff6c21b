// SPDX-License-Identifier: MIT
#include "cc/sources.h"

#include <algorithm>
#include <regex>

#include "compiler/toolchain/helper.h"
#include "support/posix/files.h"

namespace vnpu::cc {

namespace fs = std::filesystem;

constexpr std::string_view directives[] = {".incbin", ".include"};

posix::Paths files_named_by(const Options& options) {
    posix::Paths files = {toolchain::helper_program()};
    for (const Input& input : options.inputs) {
        if (input.path == "-") {
            files.emplace_back("/dev/stdin");
        }
    }
    for (const auto* flags : {&options.compiler_flags, &options.linker_flags}) {
        for (const std::string& flag : *flags) {
            if (flag.starts_with('@')) {
                files.emplace_back(flag.substr(1));
            } else if (const size_t sign = flag.find('=');
                       flag.starts_with('-') && sign != flag.npos) {
                files.emplace_back(flag.substr(sign + 1));
            }
        }
    }
    return files;
}

bool may_assemble_files(const fs::path& file) {
    std::error_code absent;
    const std::string text = fs::is_regular_file(file, absent) ? posix::read_file(file) : "";
    return std::ranges::any_of(
        directives, [&](std::string_view directive) { return text.find(directive) != text.npos; });
}

posix::Paths files_assembled_into(std::string_view text, const Options& options) {
    posix::Paths folders = {"."};
    std::ranges::copy(include_folders(options), std::back_inserter(folders));
    const std::regex quoting(R"((\s*\\?")+\s*)");
    posix::Paths files;
    for (const std::string_view directive : directives) {
        for (size_t at = 0; (at = text.find(directive, at)) != text.npos;) {
            at += directive.size();
            // In C the name is inside a string, which a macro may have made of several.
            std::string name(text.substr(at, text.find_first_of(",;)\n", at) - at));
            name = name.substr(0, name.find("\\n"));
            name = std::regex_replace(name, quoting, "");
            for (const fs::path& folder : folders) {
                files.push_back(folder / name);
            }
        }
    }
    return files;
}

}  // namespace vnpu::cc
