// SPDX-License-Identifier: MIT
#include "compiler/toolchain/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include <fmt/core.h>

namespace vnpu::toolchain {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const std::string& text : strings) {
        pointers.push_back(const_cast<char*>(text.c_str()));
    }
    pointers.push_back(nullptr);
    return pointers;
}

// posix_spawn, since fork would run the runtime's fork handler and copy pinned memory.
class Launcher {
public:
    Launcher() {
        posix_spawn_file_actions_init(&files_);
        posix_spawnattr_init(&attributes_);
    }
    ~Launcher() {
        posix_spawnattr_destroy(&attributes_);
        posix_spawn_file_actions_destroy(&files_);
    }
    Launcher(const Launcher&) = delete;
    Launcher& operator=(const Launcher&) = delete;

    void redirect(int descriptor, const std::string& path, int flags) {
        posix_spawn_file_actions_addopen(&files_, descriptor, path.c_str(), flags, 0600);
    }

    void inherit_only(std::span<const int> files) {
        int next = STDOUT_FILENO;
        for (const int file : files) {
            posix_spawn_file_actions_adddup2(&files_, file, next++);
        }
        posix_spawn_file_actions_addclosefrom_np(&files_, next);
        sigset_t signals;
        sigemptyset(&signals);
        posix_spawnattr_setsigmask(&attributes_, &signals);
        sigfillset(&signals);
        posix_spawnattr_setsigdefault(&attributes_, &signals);
        // Its own group, so that a Ctrl-C that the caller handles does not end it.
        posix_spawnattr_setflags(
            &attributes_, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    }

    pid_t start(const Command& command, char** environment) {
        const std::vector<char*> words = c_strings(command);
        pid_t child = 0;
        const int error =
            posix_spawnp(&child, words[0], &files_, &attributes_, words.data(), environment);
        if (error == ENOENT || error == EACCES || error == ENOEXEC || error == ENOTDIR) {
            throw MissingProgram(fmt::format("cannot run {}: {}", command[0], strerror(error)));
        }
        if (error != 0) {
            throw std::system_error(error, std::generic_category(), "cannot run " + command[0]);
        }
        return child;
    }

private:
    posix_spawn_file_actions_t files_{};
    posix_spawnattr_t attributes_{};
};

}  // namespace

std::string chosen_program(const char* variable, const std::string& otherwise) {
    const char* chosen = secure_getenv(variable);
    return chosen && *chosen ? chosen : otherwise;
}

bool run(const Command& command, const std::string& output_file) {
    Launcher launcher;
    if (!output_file.empty()) {
        launcher.redirect(STDOUT_FILENO, output_file, O_WRONLY | O_CREAT | O_TRUNC);
    }
    const pid_t child = launcher.start(command, environ);
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot wait for " + command[0]);
    }
    if (WIFSIGNALED(status)) {
        throw ProgramFailed(command[0] + " was ended: " + strsignal(WTERMSIG(status)));
    }
    return WEXITSTATUS(status) == 0;
}

pid_t start_apart(const Command& command, std::span<const int> files,
                  const std::vector<std::string>& environment) {
    Launcher launcher;
    launcher.redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    launcher.inherit_only(files);
    return launcher.start(command, c_strings(environment).data());
}

}  // namespace vnpu::toolchain
