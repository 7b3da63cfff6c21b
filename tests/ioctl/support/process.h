// SPDX-License-Identifier: MIT
// Other processes, for what one process cannot show.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "ioctl/support/posix.h"

namespace vnpu::ioctl_test {

// The last two have no capability. They may open the device and nothing else.
enum class User : uid_t { root = 0, first = 60001, second = 60002 };

// Runs `body` in a forked process. It checks with expect(), as Catch2's macros do not reach back.
class Child {
public:
    Child(User user, const std::function<void()>& body);
    Child(const Child&) = delete;
    ~Child();

    // Waits, and returns "ok", "killed by SIG...", "still running", or what `body` threw.
    std::string outcome();
    void kill() const;

private:
    Mapping message_ = Mapping::anonymous(page, MAP_SHARED);
    pid_t pid_;
};

// A value, at first all zeros, that a Child made later shares with its parent.
template <typename T>
class Shared {
public:
    volatile T& operator*() const { return memory_.at<T>(); }
    volatile T* operator->() const { return &**this; }

private:
    Mapping memory_ = Mapping::anonymous(sizeof(T), MAP_SHARED);
};

}  // namespace vnpu::ioctl_test
