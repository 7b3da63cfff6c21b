// SPDX-License-Identifier: MIT
#include "compiler/toolchain/helper.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <system_error>

#include <fmt/core.h>

#include "compiler/toolchain/process.h"

namespace vnpu::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr off_t max_log_size = 16 << 20;

// The program or the library that holds this code. It touches no file, as every program runs it.
fs::path find_own_file() {
    Dl_info info{};
    link_map* object = nullptr;
    const bool is_library = dladdr1(reinterpret_cast<void*>(&find_own_file), &info,
                                    reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0 &&
                            object->l_name[0] != '\0';
    std::error_code unknown;
    return fs::absolute(is_library ? object->l_name : "/proc/self/exe", unknown);
}

// At load time, as a library's name may be relative to a directory that the program leaves.
const fs::path& own_file = *new fs::path(find_own_file());

// Clear of the helper's own numbers, and of a standard stream that the program has closed.
posix::UniqueFd moved_up(const posix::UniqueFd& file) {
    posix::UniqueFd moved(file ? fcntl(file.get(), F_DUPFD_CLOEXEC, helper_socket + 1) : -1);
    if (!moved) {
        throw std::system_error(errno, std::generic_category(), "cannot start the compiler");
    }
    return moved;
}

// In a library, variables such as CPATH would change the result without changing the cache's key.
Strings environment_for(Helper::Role role) {
    // LLVM lives on small blocks, and under emulation it is dear to get a page back from Linux.
    Strings variables = {
        "GLIBC_TUNABLES=glibc.malloc.tcache_count=65535:"
        "glibc.malloc.trim_threshold=0x8000000:glibc.malloc.mmap_threshold=0x2000000"};
    if (role == Helper::Role::command) {
        for (char** variable = environ; *variable; ++variable) {
            variables.emplace_back(*variable);
        }
        return variables;
    }
    for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
        if (const char* value = secure_getenv(name)) {
            variables.push_back(fmt::format("{}={}", name, value));
        }
    }
    return variables;
}

}  // namespace

std::string helper_program() {
    std::error_code unknown;
    static const fs::path& own_folder =
        *new fs::path(fs::canonical(own_file, unknown).parent_path());
    std::string usual;
    // From a program or a library, in a build tree or an installation.
    for (const char* folder : {VNPU_HELPER_FOLDERS}) {
        usual = (own_folder / folder / "vnpu-compiler").lexically_normal();
        if (access(usual.c_str(), X_OK) == 0) {
            break;
        }
    }
    return fs::absolute(chosen_program("VNPU_COMPILER_HELPER", usual));
}

std::string identify(const std::string& program) {
    std::string identity = "vnpu-compiler";
    for (const char* file : {program.c_str(), config::llvm_library}) {
        struct stat status {};
        if (stat(file, &status) != 0) {
            return "";
        }
        identity += fmt::format(" {}:{}", status.st_size, status.st_mtime);
    }
    return identity;
}

bool is_linkable(std::string_view contents) {
    return contents.starts_with("BC\xc0\xde") || contents.starts_with("\177ELF") ||
           contents.starts_with("!<arch>\n");
}

std::string Helper::working_directory() {
    std::error_code deleted;
    return fs::current_path(deleted);
}

Reply Helper::exchange(std::string_view message, TimeLimit limit) try {
    const Deadline deadline = limit ? Deadline::clock::now() + *limit : Deadline::max();
    if (!is_running()) {
        start(deadline);
    }
    const std::optional<std::string> answer = send_message(socket_.get(), message, deadline)
                                                  ? receive_message(socket_.get(), deadline)
                                                  : std::nullopt;
    Reply reply = {.is_last = true};
    if (answer) {
        std::string_view rest = *answer;
        reply = decode<Reply>(rest);
    }
    reply.log = take_log();
    if (!answer) {
        reply.log += limit && Deadline::clock::now() >= deadline
                         ? fmt::format("the compiler did not finish in {} s\n", limit->count())
                         : "the compiler stopped without a result\n";
    }
    if (reply.is_last) {
        stop();
    }
    return reply;
} catch (...) {
    stop();  // or the next request might get this one's reply
    throw;
}

// An idle helper says nothing, so any event is its end.
bool Helper::is_running() const {
    pollfd socket = {socket_.get(), POLLIN};
    return socket_ && TEMP_FAILURE_RETRY(poll(&socket, 1, 0)) == 0;
}

void Helper::start(Deadline deadline) {
    stop();
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    {
        const posix::UniqueFd ours(ends[0]);
        const posix::UniqueFd theirs = moved_up(posix::UniqueFd(ends[1]));
        socket_ = moved_up(ours);
        log_ = moved_up(posix::UniqueFd(memfd_create("vnpu-compiler-log", MFD_CLOEXEC)));
        fcntl(log_.get(), F_SETFL, O_APPEND);
        const int files[] = {log_.get(), log_.get(), theirs.get()};
        child_ = start_apart({program_, role_ == Role::library ? "--for-library" : "--for-command"},
                             files, environment_for(role_));
    }
    const std::optional<std::string> hello = receive_message(socket_.get(), deadline);
    if (!hello && Deadline::clock::now() >= deadline) {
        return;
    }
    if (hello != greeting()) {
        std::string cause = hello ? "it is " + *hello + ", not " + greeting() : take_log();
        cause.erase(cause.find_last_not_of('\n') + 1);
        throw MissingProgram(
            fmt::format("cannot run {}: {}", program_, cause.empty() ? "it ended at once" : cause));
    }
    if (role_ == Role::library) {
        TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
        child_ = 0;
    }
}

void Helper::stop() {
    // Closing would go unnoticed while a child that was forked meanwhile has the socket open.
    if (socket_) {
        shutdown(socket_.get(), SHUT_RDWR);
    }
    socket_ = {};
    // If the program reaps all children, the number may be another process's by now.
    if (const pid_t child = std::exchange(child_, 0);
        child != 0 && waitpid(child, nullptr, WNOHANG) == 0) {
        if (role_ == Role::library) {
            kill(-child, SIGKILL);  // it never got as far as watching the socket
        }
        TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    }
}

std::string Helper::take_log() const {
    std::string text(std::clamp<off_t>(lseek(log_.get(), 0, SEEK_END), 0, max_log_size), '\0');
    if (!text.empty() &&
        (pread(log_.get(), text.data(), text.size(), 0) < 0 || ftruncate(log_.get(), 0) != 0)) {
        throw std::system_error(errno, std::generic_category(), "cannot read the compiler's log");
    }
    return text;
}

}  // namespace vnpu::toolchain
