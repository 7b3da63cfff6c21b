// SPDX-License-Identifier: MIT
#pragma once

#include <stdexcept>
#include <string>

namespace vnpu::hal {

enum class ErrorKind {
    invalid_argument,
    unsupported,
    no_device,
    permission_denied,
    out_of_host_memory,
    out_of_device_memory,
    limit_exceeded,
    device_lost,
    io,
};

// What every HAL call throws.
class Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

    ErrorKind kind() const { return kind_; }

private:
    ErrorKind kind_;
};

}  // namespace vnpu::hal
