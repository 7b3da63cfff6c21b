// SPDX-License-Identifier: MIT
#include "compiler/helper/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "compiler/toolchain/protocol.h"

namespace vnpu::helper {
namespace {

using toolchain::helper_socket;

int check(int result, const char* action) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), action);
    }
    return result;
}

// The socket alone would not do, as a child that the client has forked keeps it open. Nor would a
// parent-death signal, which comes when the thread that started us ends.
int watch_client() {
    ucred client{};
    socklen_t size = sizeof client;
    check(getsockopt(helper_socket, SOL_SOCKET, SO_PEERCRED, &client, &size), "no client");
    const int process = static_cast<int>(syscall(SYS_pidfd_open, client.pid, 0));
    if (process < 0 && errno == ESRCH) {
        _exit(0);
    }
    return process;
}

[[noreturn]] void supervise(pid_t worker, int worker_alive, int client) {
    pollfd ends[] = {{worker_alive, POLLIN}, {helper_socket, POLLRDHUP}, {client, POLLIN}};
    TEMP_FAILURE_RETRY(poll(ends, std::size(ends), -1));
    kill(worker, SIGKILL);
    int status = 0;
    waitpid(worker, &status, 0);
    if (WIFSIGNALED(status)) {
        std::fprintf(stderr, "LLVM was ended: %s\n", strsignal(WTERMSIG(status)));
    }
    shutdown(helper_socket, SHUT_RDWR);
    _exit(0);
}

}  // namespace

void become_worker(bool detach) {
    const int client = watch_client();
    if (detach && check(fork(), "cannot fork") != 0) {
        _exit(0);
    }
    int alive[2];
    check(pipe2(alive, O_CLOEXEC), "cannot make a pipe");
    const pid_t supervisor = getpid();
    if (const pid_t worker = check(fork(), "cannot fork"); worker != 0) {
        close(alive[1]);
        supervise(worker, alive[0], client);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != supervisor) {
        _exit(0);
    }
}

}  // namespace vnpu::helper
