// SPDX-License-Identifier: MIT
// Process 1 of the guest. Port 1 carries vnpu-vm's own command, and the machine ends with it. Port
// 2 is the stop button; a message could not pass unread input on a command's own port. Each further
// port carries the commands of `vnpu-vm --attach`, one after another.
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "agent/session.h"

using namespace vnpu::agent;

namespace {

[[noreturn]] void watch_button(const Port& button, Commands& commands) {
    while (true) {
        // A read gives nothing until the host's end has been announced.
        if (uint32_t number = 0; read(button.fd(), &number, sizeof number) == sizeof number) {
            commands.stop(number);
        } else {
            usleep(10'000);
        }
    }
}

[[noreturn]] void serve_attached(const Port& port, Commands& commands) {
    while (true) {
        Session session(port, commands);
        session.relay();
        session.drain();
        session.send_status();
    }
}

bool has_children() {
    siginfo_t child{};
    return waitid(P_ALL, 0, &child, WEXITED | WNOWAIT | WNOHANG) == 0;
}

}  // namespace

int main(int argc, char** argv) {
    // It ends by killing every process that it can.
    if (argc != 3 || getpid() != 1) {
        std::fputs("vnpu-guest-agent is started by vnpu-vm, as the guest's process 1\n", stderr);
        return EXIT_FAILURE;
    }
    const auto port_numbered = [prefix = std::string(argv[1])](int number) {
        return Port(prefix + std::to_string(number));
    };
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, nullptr);

    Commands commands;
    std::thread(&Commands::reap, &commands).detach();
    std::thread(watch_button, port_numbered(2), std::ref(commands)).detach();
    const Port port = port_numbered(1);
    Session session(port, commands);
    for (int number = 3; number <= std::stoi(argv[2]); ++number) {
        std::thread(serve_attached, port_numbered(number), std::ref(commands)).detach();
    }
    session.relay();

    // The driver may have something to report when the remaining processes close their files.
    do {
        kill(-1, SIGKILL);
        usleep(1'000);
    } while (has_children());
    session.drain();
    sync();
    session.send_status();
    while (true) {
        pause();
    }
}
