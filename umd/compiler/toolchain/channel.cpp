// SPDX-License-Identifier: MIT
#include "compiler/toolchain/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include <climits>

namespace vnpu::toolchain {
namespace {

constexpr uint64_t max_message_size = uint64_t{4} << 30;

// Repeats `move`, a send or a recv from an offset, until `size` bytes have passed.
template <typename Move>
bool transfer(pollfd socket, size_t size, Deadline deadline, const Move& move) {
    for (size_t done = 0; done < size;) {
        if (const ssize_t count = move(done); count > 0) {
            done += count;
            continue;
        } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
            return false;
        }
        const auto left =
            std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now()).count();
        if (left <= 0) {
            return false;
        }
        poll(&socket, 1, static_cast<int>(std::min<int64_t>(left, INT_MAX)));
    }
    return true;
}

bool send_all(int socket, const void* data, size_t size, Deadline deadline) {
    return transfer({socket, POLLOUT}, size, deadline, [&](size_t done) {
        return send(socket, static_cast<const char*>(data) + done, size - done,
                    MSG_DONTWAIT | MSG_NOSIGNAL);
    });
}

bool receive_all(int socket, void* data, size_t size, Deadline deadline) {
    return transfer({socket, POLLIN}, size, deadline, [&](size_t done) {
        return recv(socket, static_cast<char*>(data) + done, size - done, MSG_DONTWAIT);
    });
}

}  // namespace

bool send_message(int socket, std::string_view message, Deadline deadline) {
    const uint64_t size = message.size();
    return send_all(socket, &size, sizeof size, deadline) &&
           send_all(socket, message.data(), size, deadline);
}

std::optional<std::string> receive_message(int socket, Deadline deadline) {
    uint64_t size = 0;
    if (!receive_all(socket, &size, sizeof size, deadline) || size > max_message_size) {
        return std::nullopt;
    }
    std::string message(size, '\0');
    if (!receive_all(socket, message.data(), size, deadline)) {
        return std::nullopt;
    }
    return message;
}

}  // namespace vnpu::toolchain
