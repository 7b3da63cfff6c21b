// SPDX-License-Identifier: MIT
// The caller's end of the helper, vnpu-compiler: the one process in which LLVM runs.
//
// LLVM takes seconds to start on an emulated CPU, so the process stays for the next request. It is
// a process because IR cannot be checked short of compiling it, and LLVM crashes on some that is
// damaged. It ends when its Helper does, or the process that made the Helper.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "compiler/toolchain/channel.h"
#include "compiler/toolchain/error.h"
#include "compiler/toolchain/protocol.h"
#include "support/posix/unique_fd.h"

namespace vnpu::toolchain {

// VNPU_COMPILER_HELPER, or else the one that was built or installed with this code.
std::string helper_program();

// Changes when the helper or LLVM is updated. Empty if either is not installed.
std::string identify(const std::string& program);

// Whether a file is LLVM bitcode, an ELF file or an archive. lld runs anything else as a script.
bool is_linkable(std::string_view contents);

// For one thread at a time.
class Helper {
public:
    enum class Role {
        command,  // a child like any other
        // For a library's caller, on input that may be damaged. It has limited memory and none of
        // the variables that steer clang, and it is no child, so wait() never finds it.
        library,
    };
    using TimeLimit = std::optional<std::chrono::seconds>;

    Helper(std::string program, Role role) : program_(std::move(program)), role_(role) {}
    ~Helper() { stop(); }
    Helper(const Helper&) = delete;
    Helper& operator=(const Helper&) = delete;

    // Starts the process if none is running, and throws MissingProgram if it cannot. A crash or the
    // time limit gives a reply that has not succeeded, with the cause in its log.
    template <typename Request>
    Reply run(const Request& request, TimeLimit limit = {}) {
        std::string message;
        encode(message, working_directory());
        encode(message, Request::step);
        encode(message, request);
        return exchange(message, limit);
    }

private:
    static std::string working_directory();
    Reply exchange(std::string_view message, TimeLimit limit);
    bool is_running() const;
    void start(Deadline deadline);
    void stop();
    std::string take_log() const;

    const std::string program_;
    const Role role_;
    posix::UniqueFd socket_;
    posix::UniqueFd log_;  // both of its output streams
    pid_t child_ = 0;      // while it is ours to reap
};

}  // namespace vnpu::toolchain
