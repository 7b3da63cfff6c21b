// SPDX-License-Identifier: MIT
#include "ioctl/support/process.h"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <exception>

namespace vnpu::ioctl_test {
namespace {

// Joins the device nodes' group, as a member of `render` would be in.
void become(User user) {
    const auto id = static_cast<uid_t>(user);
    for (const std::string& node : paths_matching("/dev/accel/accel*")) {
        struct stat status {};
        expect_success(Errno::of(stat(node.c_str(), &status)), "stat");
        expect_success(Errno::of(chmod(node.c_str(), status.st_mode | S_IRGRP | S_IWGRP)), "chmod");
        expect_success(Errno::of(setgroups(1, &status.st_gid)), "setgroups");
    }
    expect_success(Errno::of(setresgid(id, id, id)), "setresgid");
    expect_success(Errno::of(setresuid(id, id, id)), "setresuid");
}

}  // namespace

Child::Child(User user, const std::function<void()>& body) : pid_(fork()) {
    expect_success(Errno::of(pid_), "fork");
    if (pid_ != 0) {
        return;
    }
    // Catch2's handlers would report a crash here as the parent's.
    for (const int fatal : {SIGSEGV, SIGBUS, SIGABRT}) {
        std::signal(fatal, SIG_DFL);
    }
    auto* message = static_cast<char*>(message_.data());
    try {
        if (user != User::root) {
            become(user);
        }
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        body();
        std::snprintf(message, page, "ok");
    } catch (const std::exception& error) {
        std::snprintf(message, page, "%s", error.what());
    }
    _exit(0);
}

Child::~Child() {
    if (pid_ != 0) {
        kill();
        outcome();
    }
}

std::string Child::outcome() {
    int status = 0;
    if (!eventually([&] { return waitpid(pid_, &status, WNOHANG) == pid_; })) {
        return "still running";
    }
    pid_ = 0;
    if (WIFSIGNALED(status)) {
        return std::string("killed by SIG") + sigabbrev_np(WTERMSIG(status));
    }
    return static_cast<const char*>(message_.data());
}

void Child::kill() const {
    expect(pid_ != 0, "a child that has not been waited for");
    ::kill(pid_, SIGKILL);
}

}  // namespace vnpu::ioctl_test
