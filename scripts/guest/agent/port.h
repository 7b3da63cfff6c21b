// SPDX-License-Identifier: MIT
// Messages over a virtio port. scripts/devkit/vm/channel.py is the other end.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

namespace vnpu::agent {

enum class Kind : uint32_t {
    ready = 1,   // to the host: a token
    start = 2,   // from the host: a winsize if the command gets a terminal, else empty
    input = 3,   // from the host; empty at the end of the input
    resize = 4,  // from the host: a winsize
    output = 5,  // to the host
    error = 6,   // to the host
    exit = 7,    // to the host: one byte of status
    // From the host, before start.
    clock = 8,      // its time, in nanoseconds since 1970
    argument = 9,   // the command's next one
    variable = 10,  // NAME=VALUE
    directory = 11,
    number = 12,  // a uint32_t, by which the stop button names the command
    token = 13,   // comes first; what precedes it was meant for an earlier command or boot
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
    explicit Port(const std::string& path)
        : fd_(check(open(path.c_str(), O_RDWR | O_CLOEXEC), path.c_str())) {}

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

    // What it skips need not be whole messages.
    void skip_past(std::string_view token) const {
        for (std::string seen; seen != token;) {
            while (!token.starts_with(seen)) {
                seen.erase(0, 1);
            }
            const size_t kept = seen.size();
            seen.resize(token.size());
            read_exactly(&seen[kept], token.size() - kept);
        }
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

template <typename Value>
Value value_in(const std::string& payload) {
    Value value{};
    payload.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
}

}  // namespace vnpu::agent
