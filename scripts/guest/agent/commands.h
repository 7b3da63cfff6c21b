// SPDX-License-Identifier: MIT
// Starts and ends commands, for any thread, and reaps every process of the guest.
#pragma once

#include <sys/ioctl.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/posix/unique_fd.h"

namespace vnpu::agent {

struct Request {
    uint32_t number = 0;
    std::vector<std::string> arguments;
    std::vector<std::string> environment;
    std::string directory;
    std::optional<winsize> terminal;
};

// The exit status of vnpu-vm's own failures.
constexpr int machine_failed = 125;

// Our ends of a command's streams. One that has ended is closed.
struct Streams {
    posix::UniqueFd input;
    posix::UniqueFd output;
    posix::UniqueFd error;
    posix::UniqueFd status;  // gives one byte when the command has ended, as a shell would have it
};

class Commands {
public:
    // Throws std::system_error if the guest has no room for another.
    Streams start(Request request);

    // Kills a command with its process group, now or as soon as it starts. Number 0 is that of the
    // machine's own command, with which every process ends.
    void stop(uint32_t number);

    // The body of a thread. SIGCHLD must be blocked in all.
    [[noreturn]] void reap();

private:
    struct Running {
        uint32_t number;
        posix::UniqueFd status;
    };

    std::mutex mutex_;
    std::map<pid_t, Running> running_;
    std::set<uint32_t> stopped_;
};

}  // namespace vnpu::agent
