// SPDX-License-Identifier: MIT
// Runs on the host beside QEMU, and serves the guest's root file system until QEMU ends.
// qemu-device/pci/virtio-fs-mailbox.c is the other end; scripts/devkit/vm/share.py starts us.
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "share/server.h"

namespace vnpu::share {
namespace {

constexpr char usage[] =
    "vnpu-vm starts this: vnpu-file-server MAILBOX DOORBELL WRITABLE... -- MOUNT_POINT...";

std::span<char> map_mailbox(int descriptor) {
    const size_t size = check(lseek(descriptor, 0, SEEK_END));
    if (size / 2 <= Server::largest_transfer) {
        fail(EINVAL);
    }
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) {
        fail(errno);
    }
    return {static_cast<char*>(start), size};
}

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

void serve(Server& server, std::span<char> mailbox, int doorbell) {
    const size_t half = mailbox.size() / 2;
    while (true) {
        server.tree().release_old_files();
        pollfd bell{doorbell, POLLIN};
        const int patience = server.tree().holds_files() ? Tree::hold_time.count() : -1;
        if (check(TEMP_FAILURE_RETRY(poll(&bell, 1, patience))) == 0) {
            continue;
        }
        uint32_t size = 0;
        if (recv(doorbell, &size, sizeof size, 0) != sizeof size) {
            return;
        }
        size = server.answer({mailbox.data(), std::min<size_t>(size, half)}, mailbox.subspan(half));
        if (send(doorbell, &size, sizeof size, MSG_NOSIGNAL) != sizeof size) {
            return;
        }
    }
}

void run(std::span<char*> words) {
    if (words.size() < 2) {
        throw std::runtime_error(usage);
    }
    lift_limits();
    // Sent if someone opens a file for writing in the moment that we hold a lease on it.
    std::signal(SIGIO, SIG_IGN);
    Server server(parse_layout(words.subspan(2)));
    serve(server, map_mailbox(std::stoi(words[0])), std::stoi(words[1]));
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
