// SPDX-License-Identifier: MIT
#include "agent/session.h"

#include <poll.h>
#include <sys/random.h>

#include <array>
#include <chrono>
#include <ctime>
#include <system_error>

namespace vnpu::agent {
namespace {

// The host stamps the shared files, and the kernel knows the time only to a second. Counting the
// whole round trip errs towards being ahead, so that no file seems to come from the future.
void set_clock(const std::string& payload, std::chrono::nanoseconds round_trip) {
    const int64_t now = value_in<int64_t>(payload) + round_trip.count();
    const timespec time{now / std::nano::den, now % std::nano::den};
    check(clock_settime(CLOCK_REALTIME, &time), "clock_settime");
}

Request wait_for_request(const Port& port) {
    std::string token(32, '\0');
    check(getrandom(token.data(), token.size(), GRND_INSECURE), "getrandom");
    const auto asked = std::chrono::steady_clock::now();
    port.send(Kind::ready, token);
    port.skip_past(token);
    for (Request request;;) {
        auto [kind, payload] = port.receive();
        switch (kind) {
        case Kind::clock:
            set_clock(payload, std::chrono::steady_clock::now() - asked);
            break;
        case Kind::argument:
            request.arguments.push_back(std::move(payload));
            break;
        case Kind::variable:
            request.environment.push_back(std::move(payload));
            break;
        case Kind::directory:
            request.directory = std::move(payload);
            break;
        case Kind::number:
            request.number = value_in<uint32_t>(payload);
            break;
        case Kind::start:
            if (!payload.empty()) {
                request.terminal = value_in<winsize>(payload);
            }
            return request;
        default:
            // Input that was on its way during a reboot.
            break;
        }
    }
}

}  // namespace

Session::Session(const Port& port, Commands& commands) : port_(port) {
    try {
        streams_ = commands.start(wait_for_request(port));
    } catch (const std::system_error& error) {
        port.send(Kind::error, std::string("vnpu-vm: ") + error.what() + "\n");
    }
}

// Passes on what can be read now. Returns whether there was anything.
bool Session::forward(posix::UniqueFd& stream, Kind kind) const {
    // With its header, a message fits the largest write that a port takes at once.
    std::array<char, 32768 - sizeof(Header)> buffer;
    const ssize_t count = read(stream.get(), buffer.data(), buffer.size());
    if (count > 0) {
        port_.send(kind, {buffer.data(), static_cast<size_t>(count)});
    } else if (count == 0 || errno != EAGAIN) {
        stream = {};
    }
    return count > 0;
}

void Session::take_message() {
    auto [kind, payload] = port_.receive();
    if (kind == Kind::resize) {
        const auto size = value_in<winsize>(payload);
        ioctl(streams_.output.get(), TIOCSWINSZ, &size);
    } else if (payload.empty()) {
        streams_.input = {};
    } else if (streams_.input) {
        unwritten_ = std::move(payload);
    }
}

void Session::write_input() {
    const ssize_t count = write(streams_.input.get(), unwritten_.data(), unwritten_.size());
    if (count >= 0) {
        unwritten_.erase(0, count);
    } else if (errno != EAGAIN) {
        unwritten_.clear();
        streams_.input = {};
    }
}

void Session::relay() {
    while (streams_.status) {
        std::array<pollfd, 5> waits{{
            {unwritten_.empty() ? port_.fd() : -1, POLLIN},
            {unwritten_.empty() ? -1 : streams_.input.get(), POLLOUT},
            {streams_.output.get(), POLLIN},
            {streams_.error.get(), POLLIN},
            {streams_.status.get(), POLLIN},
        }};
        check(TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), -1)), "poll");
        const auto& [message, input, output, error, status] = waits;
        if (message.revents) {
            take_message();
        }
        if (input.revents) {
            write_input();
        }
        if (output.revents) {
            forward(streams_.output, Kind::output);
        }
        if (error.revents) {
            forward(streams_.error, Kind::error);
        }
        if (status.revents) {
            check(read(streams_.status.get(), &status_, 1), "a command's status");
            return;
        }
    }
}

void Session::drain() {
    // More than a pipe holds. What the command has left running could go on writing for ever.
    constexpr int most_reads = 256;
    for (int reads = 0; reads < most_reads && forward(streams_.output, Kind::output); ++reads) {
    }
    for (int reads = 0; reads < most_reads && forward(streams_.error, Kind::error); ++reads) {
    }
}

}  // namespace vnpu::agent
