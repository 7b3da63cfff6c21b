// SPDX-License-Identifier: MIT
#include "compiler/jit/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

namespace vnpu::jit {
namespace {

constexpr rlim_t memory_limit = rlim_t{4} << 30;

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

    void inherit_nothing_else() {
        posix_spawn_file_actions_addclosefrom_np(&files_, STDERR_FILENO + 1);
        sigset_t signals;
        sigemptyset(&signals);
        posix_spawnattr_setsigmask(&attributes_, &signals);
        sigfillset(&signals);
        posix_spawnattr_setsigdefault(&attributes_, &signals);
        // Its own group, so that a time limit ends its children too, and a Ctrl-C that the caller
        // handles does not end it.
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

// Variables such as CPATH would change the result without changing the cache's key.
std::vector<std::string> confined_environment() {
    std::vector<std::string> variables = {"LLVM_DISABLE_SYMBOLIZATION=1"};
    for (const char* name : {"PATH", "LD_LIBRARY_PATH", "TMPDIR"}) {
        if (const char* value = secure_getenv(name)) {
            variables.push_back(fmt::format("{}={}", name, value));
        }
    }
    return variables;
}

// A failure means that the child has ended, or has a lower limit already.
void limit(pid_t child, decltype(RLIMIT_CPU) resource, rlim_t value) {
    const rlimit both = {value, value};
    prlimit(child, resource, &both, nullptr);
}

bool succeeded(const Command& command, int status) {
    if (WIFSIGNALED(status)) {
        throw ProgramFailed(command[0] + " was ended: " + strsignal(WTERMSIG(status)));
    }
    return WEXITSTATUS(status) == 0;
}

// Returns 0 or an errno value.
int reap(pid_t child, int* status) {
    while (waitpid(child, status, 0) < 0) {
        if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

}  // namespace

bool run(const Command& command, const std::string& output_file) {
    Launcher launcher;
    if (!output_file.empty()) {
        launcher.redirect(STDOUT_FILENO, output_file, O_WRONLY | O_CREAT | O_TRUNC);
    }
    int status = 0;
    if (const int error = reap(launcher.start(command, environ), &status)) {
        throw std::system_error(error, std::generic_category(), "cannot wait for " + command[0]);
    }
    return succeeded(command, status);
}

bool run_confined(const Command& command, const Confinement& confinement) {
    Launcher launcher;
    launcher.redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        launcher.redirect(stream, confinement.log_file, O_WRONLY | O_CREAT | O_APPEND);
    }
    launcher.inherit_nothing_else();
    const std::vector<std::string> environment = confined_environment();
    const pid_t child = launcher.start(command, c_strings(environment).data());
    limit(child, RLIMIT_CORE, 0);
    limit(child, RLIMIT_DATA, memory_limit);
    limit(child, RLIMIT_CPU, confinement.time_limit.count() + 1);  // in case we are killed first

    const auto deadline = std::chrono::steady_clock::now() + confinement.time_limit;
    for (int status = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(4))) {
        const pid_t ended = waitpid(child, &status, WNOHANG);
        if (ended != 0) {
            return ended < 0 || succeeded(command, status);
        }
        if (std::chrono::steady_clock::now() > deadline) {
            kill(-child, SIGKILL);
            reap(child, &status);
            throw ProgramFailed(fmt::format("{} did not finish in {} s", command[0],
                                            confinement.time_limit.count()));
        }
    }
}

}  // namespace vnpu::jit
