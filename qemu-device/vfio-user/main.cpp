// SPDX-License-Identifier: MIT
// vnpu-vfio-user: serves the device to a QEMU that does not have it.
//
// Each client gets a process of its own, and so a new device. It finds nothing of an earlier one's
// in VRAM, and whatever it does to that process, the next one is served.
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <optional>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "vfio-user/session.h"
#include "vfio-user/socket_file.h"

namespace vnpu::vfio_user {
namespace {

struct Options {
    std::string socket;
    std::string gdb_socket;
    Properties properties;
};

void declare_options(CLI::App& app, Options& options) {
    Properties& properties = options.properties;
    app.set_version_flag("--version", "vnpu-vfio-user " VNPU_VERSION_TEXT);
    app.add_option("socket", options.socket, "Unix socket to listen on; only you can connect")
        ->required();
    app.add_option("--gen", properties.generation, "Hardware generation, 1 or 2 (default: 2)");
    app.add_option("--tiles", properties.tiles, "Number of tiles (default: one a thread)");
    app.add_option("--threads", properties.threads,
                   "Number of host threads (default: one a core, up to 16)");
    app.add_option("--vram", properties.vram_size, "Size of the device memory (default: 4G)")
        ->transform(CLI::AsSizeValue(false).description(""));
    app.add_option("--simd", properties.simd,
                   "avx512, avx2 or portable (default: the host's best)");
    app.add_option("--gdb", options.gdb_socket,
                   "Unix socket on which gdb can debug the firmware and the tiles");
    app.add_flag("--trace", properties.trace, "Print the device's events, and misuse of it");
}

void complain(const std::string& message) {
    std::fputs(fmt::format("vnpu-vfio-user: {}\n", message).c_str(), stderr);
}

// A client can leave a session blocked, for one on an interrupt's descriptor that it has filled.
void exit_on_hang_up(int connection) {
    std::thread([copy = dup(connection)] {
        pollfd client{copy, POLLRDHUP};
        TEMP_FAILURE_RETRY(poll(&client, 1, -1));
        _exit(EXIT_SUCCESS);
    }).detach();
}

// Leaves without destructors, which would remove the sockets.
[[noreturn]] void become_session(Endpoint& endpoint, const Options& options, int debugger_listener,
                                 pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
        if (getppid() == parent) {
            exit_on_hang_up(endpoint.accept_client());
            Session(endpoint, options.properties, debugger_listener).run();
        }
    } catch (const std::exception& error) {
        complain(error.what());
    }
    _exit(EXIT_SUCCESS);
}

posix::UniqueFd watch_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGCHLD, SIGINT, SIGTERM}) {
        sigaddset(&signals, number);
    }
    // A blocked signal arrives even if nohup has had it ignored.
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) {
        sigaddset(&signals, SIGHUP);
    }
    std::signal(SIGCHLD, SIG_DFL);
    std::signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    return posix::UniqueFd(check(signalfd(-1, &signals, SFD_CLOEXEC), "cannot watch signals"));
}

// Now, and not when a client comes.
void check_properties(const Properties& properties) {
    const Function trial(properties, {});
}

void serve_clients(const Options& options) {
    check_properties(options.properties);
    const posix::UniqueFd signals = watch_signals();
    std::optional<PrivateListener> debugger;
    if (!options.gdb_socket.empty()) {
        debugger.emplace(options.gdb_socket);
    }
    Endpoint endpoint(options.socket);
    fmt::print("listening on {}\n", options.socket);
    std::fflush(stdout);

    const pid_t self = getpid();
    for (pid_t session = 0;;) {
        std::array<pollfd, 2> waits{
            {{signals.get(), POLLIN}, {session == 0 ? endpoint.listener() : -1, POLLIN}}};
        check(TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), -1)), "cannot wait");
        if (waits[0].revents == 0) {
            session = check(fork(), "cannot start a session");
            if (session == 0) {
                become_session(endpoint, options, debugger ? debugger->fd() : -1, self);
            }
            continue;
        }
        signalfd_siginfo signal{};
        check(read(signals.get(), &signal, sizeof signal), "cannot read a signal");
        if (signal.ssi_signo != SIGCHLD) {
            return;
        }
        if (int status = 0; session != 0 && waitpid(session, &status, WNOHANG) == session) {
            session = 0;
            if (WIFSIGNALED(status)) {
                complain(fmt::format("a session has died: {}", strsignal(WTERMSIG(status))));
            }
        }
    }
}

}  // namespace
}  // namespace vnpu::vfio_user

int main(int argc, char** argv) {
    using namespace vnpu::vfio_user;
    CLI::App app("Serves a vnpu device over vfio-user, to one client at a time.", "vnpu-vfio-user");
    Options options;
    declare_options(app, options);
    CLI11_PARSE(app, argc, argv);
    try {
        serve_clients(options);
        return EXIT_SUCCESS;
    } catch (const std::exception& error) {
        complain(error.what());
        return EXIT_FAILURE;
    }
}
