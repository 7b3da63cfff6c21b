// SPDX-License-Identifier: MIT
// Process 1 of the guest. Runs vnpu-vm's command, and carries its standard streams and its exit
// status over one virtio port. scripts/devkit/vm/channel.py is the other end. A byte on a second
// port ends the command; it could not pass unread input on the first.

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace {

enum class Kind : uint32_t {
    ready = 1,   // to the host, empty
    start = 2,   // from the host: a winsize if the command gets a terminal, else empty
    input = 3,   // from the host; empty at the end of the input
    resize = 4,  // from the host: a winsize
    output = 5,  // to the host
    error = 6,   // to the host
    exit = 7,    // to the host: one byte of status
    clock = 8,   // from the host, before start: its time, in nanoseconds since 1970
};

struct Header {
    Kind kind;
    uint32_t size;
};

// Process 1 exiting panics the kernel, which vnpu-vm reports together with this message.
template <typename Result>
Result check(Result result, const char* what) {
    if (result < 0) {
        std::fprintf(stderr, "vnpu-guest-agent: %s: %s\n", what, std::strerror(errno));
        std::_Exit(EXIT_FAILURE);
    }
    return result;
}

class Port {
public:
    explicit Port(const char* path) : fd_(check(open(path, O_RDWR | O_CLOEXEC), path)) {}

    int fd() const { return fd_; }

    void send(Kind kind, std::string_view payload = {}) const {
        const Header header{kind, static_cast<uint32_t>(payload.size())};
        std::string message(reinterpret_cast<const char*>(&header), sizeof(header));
        message += payload;
        for (std::string_view rest = message; !rest.empty();) {
            rest.remove_prefix(
                check(TEMP_FAILURE_RETRY(write(fd_, rest.data(), rest.size())), "send"));
        }
    }

    std::pair<Kind, std::string> receive() const {
        Header header{};
        read_exactly(reinterpret_cast<char*>(&header), sizeof(header));
        std::string payload(header.size, '\0');
        read_exactly(payload.data(), payload.size());
        return {header.kind, std::move(payload)};
    }

private:
    void read_exactly(char* data, size_t size) const {
        for (size_t done = 0; done < size;) {
            const ssize_t count = TEMP_FAILURE_RETRY(read(fd_, data + done, size - done));
            done += check(count == 0 ? -1 : count, "receive");
        }
    }

    int fd_;
};

// Returns a file's NUL-terminated strings, as exec wants them.
std::vector<char*> read_strings(const char* path) {
    FILE* file = std::fopen(path, "re");
    check(file ? 0 : -1, path);
    std::vector<char*> strings;
    char* text = nullptr;
    size_t capacity = 0;
    while (getdelim(&text, &capacity, '\0', file) > 0) {
        strings.push_back(std::exchange(text, nullptr));
    }
    std::free(text);
    std::fclose(file);
    strings.push_back(nullptr);
    return strings;
}

[[noreturn]] void become_command() {
    const std::vector<char*> directory = read_strings("/run/vnpu/directory");
    const std::vector<char*> arguments = read_strings("/run/vnpu/arguments");
    std::vector<char*> environment = read_strings("/run/vnpu/environment");
    check(chdir(directory[0]), directory[0]);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    environ = environment.data();
    execvp(arguments[0], arguments.data());
    const int cause = errno;
    std::fprintf(stderr, "vnpu-vm: cannot run %s: %s\n", arguments[0], std::strerror(cause));
    std::_Exit(cause == ENOENT ? 127 : 126);
}

// The command, and our ends of its streams. A stream that has ended is -1.
struct Command {
    pid_t pid = -1;
    int input = -1;
    int output = -1;
    int error = -1;
};

Command start_with_pipes() {
    std::array<std::array<int, 2>, 3> pipes{};
    for (auto& ends : pipes) {
        check(pipe2(ends.data(), O_CLOEXEC), "pipe");
    }
    const std::array theirs{pipes[0][0], pipes[1][1], pipes[2][1]};
    const Command command{check(fork(), "fork"), pipes[0][1], pipes[1][0], pipes[2][0]};
    if (command.pid == 0) {
        setsid();
        for (int stream = 0; stream < 3; ++stream) {
            dup2(theirs[stream], stream);
        }
        become_command();
    }
    for (const int fd : theirs) {
        close(fd);
    }
    return command;
}

winsize to_winsize(const std::string& payload) {
    winsize size{};
    payload.copy(reinterpret_cast<char*>(&size), sizeof(size));
    return size;
}

Command start_with_terminal(winsize size) {
    Command command;
    command.pid = check(forkpty(&command.output, nullptr, nullptr, &size), "forkpty");
    if (command.pid == 0) {
        become_command();
    }
    command.input = check(dup(command.output), "dup");
    return command;
}

void end_stream(int& fd) {
    close(std::exchange(fd, -1));
}

// Passes on what can be read now. Returns whether there was anything.
bool forward(int& fd, Kind kind, const Port& port) {
    // With its header, a message fits the largest write that a port takes at once.
    std::array<char, 32768 - sizeof(Header)> buffer;
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count > 0) {
        port.send(kind, {buffer.data(), static_cast<size_t>(count)});
    } else if (count == 0 || errno != EAGAIN) {
        end_stream(fd);
    }
    return count > 0;
}

void take_message(const Port& port, Command& command, std::string& unwritten) {
    auto [kind, payload] = port.receive();
    if (kind == Kind::resize) {
        const winsize size = to_winsize(payload);
        ioctl(command.output, TIOCSWINSZ, &size);
    } else if (payload.empty()) {
        end_stream(command.input);
    } else if (command.input >= 0) {
        unwritten = std::move(payload);
    }
}

void write_input(Command& command, std::string& unwritten) {
    const ssize_t count = write(command.input, unwritten.data(), unwritten.size());
    if (count >= 0) {
        unwritten.erase(0, count);
    } else if (errno != EAGAIN) {
        unwritten.clear();
        end_stream(command.input);
    }
}

// Moves data until the command ends, and returns its status as a shell would.
int relay(const Port& port, Command& command, int child_signals) {
    std::string unwritten;
    while (true) {
        std::array<pollfd, 5> waits{{
            {unwritten.empty() ? port.fd() : -1, POLLIN},
            {unwritten.empty() ? -1 : command.input, POLLOUT},
            {command.output, POLLIN},
            {command.error, POLLIN},
            {child_signals, POLLIN},
        }};
        check(TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), -1)), "poll");
        const auto& [message, input, output, error, child] = waits;
        if (message.revents) {
            take_message(port, command, unwritten);
        }
        if (input.revents) {
            write_input(command, unwritten);
        }
        if (output.revents) {
            forward(command.output, Kind::output, port);
        }
        if (error.revents) {
            forward(command.error, Kind::error, port);
        }
        if (child.revents) {
            signalfd_siginfo signal{};
            check(read(child_signals, &signal, sizeof(signal)), "signalfd");
            int status = 0;
            // Orphans are ours to reap as well.
            for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
                if (pid == command.pid) {
                    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
                }
            }
        }
    }
}

// The host stamps the shared files, and the kernel knows the time only to a second. Counting the
// whole round trip errs towards being ahead, so that no file seems to come from the future.
void set_clock(const std::string& payload, std::chrono::nanoseconds round_trip) {
    int64_t now = 0;
    payload.copy(reinterpret_cast<char*>(&now), sizeof(now));
    now += round_trip.count();
    const timespec time{now / std::nano::den, now % std::nano::den};
    check(clock_settime(CLOCK_REALTIME, &time), "clock_settime");
}

// Announces the agent, and returns the payload of the host's start message.
std::string wait_for_start(const Port& port) {
    const auto asked = std::chrono::steady_clock::now();
    port.send(Kind::ready);
    // After a reboot, messages for the previous command may still arrive.
    while (true) {
        auto [kind, payload] = port.receive();
        if (kind == Kind::clock) {
            set_clock(payload, std::chrono::steady_clock::now() - asked);
        } else if (kind == Kind::start) {
            return std::move(payload);
        }
    }
}

void kill_all_when_pressed(int button) {
    // A read gives nothing until the host's end has been announced.
    for (char byte = 0; read(button, &byte, 1) != 1;) {
        usleep(10'000);
    }
    kill(-1, SIGKILL);
}

}  // namespace

int main(int argc, char** argv) {
    // It ends by killing every process that it can.
    if (argc != 3 || getpid() != 1) {
        std::fputs("vnpu-guest-agent is started by vnpu-vm, as the guest's process 1\n", stderr);
        return EXIT_FAILURE;
    }
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    const int child_signals = check(signalfd(-1, &signals, SFD_CLOEXEC), "signalfd");

    const Port port(argv[1]);
    const Port stop_button(argv[2]);
    const std::string start = wait_for_start(port);
    Command command = start.empty() ? start_with_pipes() : start_with_terminal(to_winsize(start));
    for (const int fd : {command.input, command.output, command.error}) {
        fcntl(fd, F_SETFL, O_NONBLOCK);
    }
    std::thread(kill_all_when_pressed, stop_button.fd()).detach();
    const auto status = static_cast<char>(relay(port, command, child_signals));

    // The driver may have something to report when the remaining processes close their files.
    kill(-1, SIGKILL);
    while (TEMP_FAILURE_RETRY(wait(nullptr)) > 0) {
    }
    while (forward(command.output, Kind::output, port)) {
    }
    while (forward(command.error, Kind::error, port)) {
    }
    sync();
    port.send(Kind::exit, {&status, 1});
    while (true) {
        pause();
    }
}
