// SPDX-License-Identifier: MIT
// A request that fails throws std::system_error, whose number goes to the guest.
#pragma once

#include <cerrno>
#include <system_error>

namespace vnpu::share {

[[noreturn]] inline void fail(int error) {
    throw std::system_error(error, std::generic_category());
}

template <typename Result>
Result check(Result result) {
    if (result < 0) {
        fail(errno);
    }
    return result;
}

}  // namespace vnpu::share
