// SPDX-License-Identifier: MIT
// Whole messages over a stream socket.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace vnpu::toolchain {

using Deadline = std::chrono::steady_clock::time_point;

// Both fail if the other end has gone or the deadline has passed. Neither raises SIGPIPE.
bool send_message(int socket, std::string_view message, Deadline deadline = Deadline::max());
std::optional<std::string> receive_message(int socket, Deadline deadline = Deadline::max());

}  // namespace vnpu::toolchain
