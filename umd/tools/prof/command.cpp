// SPDX-License-Identifier: MIT
#include "prof/command.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "common/text.h"
#include "runtime/trace/file.h"

namespace vnpu::prof {
namespace {

int wait_passing_signals_on(pid_t child, const sigset_t& signals) {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t signal{};
        // What a terminal sends, it sends to the child as well.
        if (sigwaitinfo(&signals, &signal) > 0 && signal.si_signo != SIGCHLD &&
            signal.si_code != SI_KERNEL) {
            kill(child, signal.si_signo);
        }
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

int run_traced(char* const* command, const char* folder) {
    sigset_t signals, original;
    sigemptyset(&signals);
    for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
        sigaddset(&signals, signal);
    }
    std::signal(SIGCHLD, SIG_DFL);  // were it ignored, the status would be lost
    sigprocmask(SIG_BLOCK, &signals, &original);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &original);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    setenv(runtime::trace::folder_variable, folder, 1);
    pid_t child = 0;
    const int error = posix_spawnp(&child, command[0], nullptr, &attributes, command, environ);
    unsetenv(runtime::trace::folder_variable);
    posix_spawnattr_destroy(&attributes);

    const int status = error == 0 ? wait_passing_signals_on(child, signals) : 0;
    // One that came with the child's end was meant for the child.
    for (const timespec no_wait{}; sigtimedwait(&signals, nullptr, &no_wait) > 0;) {
    }
    sigprocmask(SIG_SETMASK, &original, nullptr);
    if (error != 0) {
        throw CannotRun(error, std::generic_category(),
                        "cannot run " + tools::printable(command[0]));
    }
    return status;
}

}  // namespace vnpu::prof
