// SPDX-License-Identifier: MIT
#include "agent/commands.h"

#include <pty.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <system_error>

#include "agent/port.h"

namespace vnpu::agent {
namespace {

std::vector<char*> for_exec(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& text : strings) {
        pointers.push_back(text.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

[[noreturn]] void become_command(Request& request) {
    if (chdir(request.directory.c_str()) != 0) {
        std::fprintf(stderr, "vnpu-vm: cannot enter %s in the guest: %s\n",
                     request.directory.c_str(), std::strerror(errno));
        std::_Exit(machine_failed);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    const std::vector<char*> arguments = for_exec(request.arguments);
    std::vector<char*> environment = for_exec(request.environment);
    environ = environment.data();
    execvp(arguments[0], arguments.data());
    const int cause = errno;
    std::fprintf(stderr, "vnpu-vm: cannot run %s: %s\n", arguments[0], std::strerror(cause));
    std::_Exit(cause == ENOENT ? 127 : 126);
}

int require(int result) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot start the command");
    }
    return result;
}

struct Pipe {
    Pipe() {
        std::array<int, 2> ends{};
        require(pipe2(ends.data(), O_CLOEXEC));
        reader = posix::UniqueFd(ends[0]);
        writer = posix::UniqueFd(ends[1]);
    }

    posix::UniqueFd reader;
    posix::UniqueFd writer;
};

pid_t start_with_pipes(Request& request, Streams& streams) {
    Pipe input, output, error;
    const pid_t pid = require(fork());
    if (pid == 0) {
        setsid();
        dup2(input.reader.get(), STDIN_FILENO);
        dup2(output.writer.get(), STDOUT_FILENO);
        dup2(error.writer.get(), STDERR_FILENO);
        become_command(request);
    }
    streams = {std::move(input.writer), std::move(output.reader), std::move(error.reader)};
    return pid;
}

pid_t start_with_terminal(Request& request, Streams& streams) {
    int terminal = -1;
    const pid_t pid = require(forkpty(&terminal, nullptr, nullptr, &*request.terminal));
    if (pid == 0) {
        become_command(request);
    }
    fcntl(terminal, F_SETFD, FD_CLOEXEC);
    streams = {posix::UniqueFd(fcntl(terminal, F_DUPFD_CLOEXEC, 0)), posix::UniqueFd(terminal)};
    return pid;
}

// A new command may not have made its group yet.
void kill_command(pid_t pid) {
    kill(pid, SIGKILL);
    kill(-pid, SIGKILL);
}

}  // namespace

Streams Commands::start(Request request) {
    const std::lock_guard lock(mutex_);
    Streams streams;
    Pipe status;
    const pid_t pid = request.terminal ? start_with_terminal(request, streams)
                                       : start_with_pipes(request, streams);
    for (const int fd : {streams.input.get(), streams.output.get(), streams.error.get()}) {
        fcntl(fd, F_SETFL, O_NONBLOCK);
    }
    streams.status = std::move(status.reader);
    running_[pid] = {request.number, std::move(status.writer)};
    if (stopped_.erase(request.number) != 0) {
        kill_command(pid);
    }
    return streams;
}

void Commands::stop(uint32_t number) {
    const std::lock_guard lock(mutex_);
    if (number == 0) {
        kill(-1, SIGKILL);
    }
    for (const auto& [pid, command] : running_) {
        if (command.number == number) {
            kill_command(pid);
            return;
        }
    }
    stopped_.insert(number);
}

void Commands::reap() {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    while (true) {
        sigwaitinfo(&children, nullptr);
        const std::lock_guard lock(mutex_);
        int status = 0;
        for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (const auto command = running_.extract(pid)) {
                const auto byte = static_cast<char>(WIFEXITED(status) ? WEXITSTATUS(status)
                                                                      : 128 + WTERMSIG(status));
                check(write(command.mapped().status.get(), &byte, 1), "a command's status");
            }
        }
    }
}

}  // namespace vnpu::agent
