// SPDX-License-Identifier: MIT
#include "cc/system.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <system_error>

namespace vnpu::cc {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(int error, const std::string& action) {
    throw std::system_error(error, std::generic_category(), action);
}

// Returns 0 or an errno value.
int write_in_place(const fs::path& path, std::span<const std::byte> contents) {
    std::FILE* file = std::fopen(path.c_str(), "wbe");
    if (file == nullptr) {
        return errno;
    }
    const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
    const int error = written ? 0 : errno;
    return std::fclose(file) == 0 ? error : errno;
}

}  // namespace

std::string read_file(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) {
        fail(errno, "cannot read " + path.string());
    }
    return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const fs::path& path, std::span<const std::byte> contents) {
    int error = 0;
    if (fs::is_other(path)) {
        error = write_in_place(path, contents);
    } else {
        const fs::path target = fs::weakly_canonical(path);
        const std::string partial = target.string() + ".partial-" + std::to_string(getpid());
        error = write_in_place(partial, contents);
        if (error == 0 && std::rename(partial.c_str(), target.c_str()) != 0) {
            error = errno;
        }
        if (error != 0) {
            unlink(partial.c_str());
        }
    }
    if (error != 0) {
        fail(error, "cannot write " + path.string());
    }
}

bool run_program(const std::vector<std::string>& command) {
    std::vector<char*> argv;
    argv.reserve(command.size() + 1);
    for (const std::string& word : command) {
        argv.push_back(const_cast<char*>(word.c_str()));
    }
    argv.push_back(nullptr);

    pid_t child = 0;
    if (const int error = posix_spawnp(&child, argv[0], nullptr, nullptr, argv.data(), environ)) {
        fail(error, "cannot run " + command[0]);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR) {
            fail(errno, "cannot wait for " + command[0]);
        }
    }
    if (WIFSIGNALED(status)) {
        throw std::runtime_error(command[0] + " was ended: " + strsignal(WTERMSIG(status)));
    }
    return WEXITSTATUS(status) == 0;
}

TemporaryDirectory::TemporaryDirectory() {
    std::string name = fs::temp_directory_path() / "vnpu-cc-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
        fail(errno, "cannot create " + name);
    }
    path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

}  // namespace vnpu::cc
