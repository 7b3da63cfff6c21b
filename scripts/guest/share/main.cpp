// SPDX-License-Identifier: MIT
// Runs on the host beside QEMU, and serves the guest's root file system until QEMU ends.
// scripts/devkit/vm/share.py starts us.
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "share/transports.h"

namespace vnpu::share {
namespace {

constexpr char usage[] =
    "vnpu-vm starts this: vnpu-file-server SOCKET MAILBOX|vhost-user WRITABLE... -- "
    "MOUNT_POINT...";

Layout parse_layout(std::span<char*> words) {
    Layout layout;
    auto* list = &layout.writable;
    for (const std::string_view word : words) {
        if (word == "--") {
            list = &layout.mount_points;
        } else {
            list->emplace(word);
        }
    }
    return layout;
}

// The limits and the mask that count are those of the guest's programs.
void lift_limits() {
    umask(0);
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit files{};
    check(getrlimit(RLIMIT_NOFILE, &files));
    files.rlim_cur = files.rlim_max;
    check(setrlimit(RLIMIT_NOFILE, &files));
}

void run(std::span<char*> words) {
    if (words.size() < 2) {
        throw std::runtime_error(usage);
    }
    lift_limits();
    // Sent if someone opens a file for writing in the moment that we hold a lease on it.
    std::signal(SIGIO, SIG_IGN);
    Server server(parse_layout(words.subspan(2)));
    if (words[1] == std::string_view("vhost-user")) {
        serve_vhost_user(server, std::stoi(words[0]));
    } else {
        serve_mailbox(server, std::stoi(words[0]), std::stoi(words[1]));
    }
    if (!server.lost_data().empty()) {
        throw std::runtime_error("cannot store what was written to a mapping of " +
                                 server.lost_data());
    }
}

}  // namespace
}  // namespace vnpu::share

int main(int argc, char** argv) {
    try {
        vnpu::share::run({argv + 1, argv + argc});
        return EXIT_SUCCESS;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return EXIT_FAILURE;
    }
}
