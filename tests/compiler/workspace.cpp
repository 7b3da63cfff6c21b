// SPDX-License-Identifier: MIT
#include "workspace.h"

#include <cstdlib>

#include <catch2/catch_message.hpp>

#include "compiler/toolchain/process.h"

namespace vnpu::test {
namespace {

namespace fs = std::filesystem;

void assign(const std::string& name, const std::optional<std::string>& value) {
    if (value) {
        setenv(name.c_str(), value->c_str(), 1);
    } else {
        unsetenv(name.c_str());
    }
}

}  // namespace

Workspace::Workspace() {
    fs::current_path(folder_.path());
    set_variable("VNPU_JIT_CACHE", folder_.file("cache"));
    set_variable("VNPU_JIT_CACHE_SIZE", std::nullopt);
}

Workspace::~Workspace() {
    for (const auto& [name, value] : saved_variables_) {
        assign(name, value);
    }
    fs::current_path(previous_);
}

void Workspace::write(const std::string& name, std::string_view text) const {
    folder_.write(name, text);
}

void Workspace::write_kernel(const std::string& name, const std::string& text) const {
    write(name, "#include <vnpu/kernel/kernel.h>\n" + text);
}

std::string Workspace::write_script(const std::string& name, const std::string& commands) const {
    std::string path = folder_.write(name, "#!/bin/sh\n" + commands + "\n");
    fs::permissions(path, fs::perms::owner_all);
    return path;
}

void Workspace::set_variable(const std::string& name, const std::optional<std::string>& value) {
    const char* old = getenv(name.c_str());
    saved_variables_.try_emplace(name, old ? std::optional<std::string>(old) : std::nullopt);
    assign(name, value);
}

bool Workspace::run(const std::vector<std::string>& command) {
    toolchain::Command with_both_streams = {"sh", "-c", "exec \"$@\" 2>&1", "sh"};
    with_both_streams.insert(with_both_streams.end(), command.begin(), command.end());
    const bool succeeded = toolchain::run(with_both_streams, folder_.file("messages"));
    messages = posix::read_file(folder_.file("messages"));
    UNSCOPED_INFO(messages);
    return succeeded;
}

bool Workspace::compile(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), compiler_program);
    return run(arguments);
}

std::vector<fs::path> Workspace::entries(const std::string& folder) {
    std::vector<fs::path> paths;
    std::error_code absent;
    for (const fs::path& path : fs::directory_iterator(folder, absent)) {
        if (path.extension() == ".vnpubin") {
            paths.push_back(path);
        }
    }
    return paths;
}

}  // namespace vnpu::test
