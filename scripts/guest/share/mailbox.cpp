// SPDX-License-Identifier: MIT
#include <sys/mman.h>
#include <sys/socket.h>

#include "share/transports.h"

namespace vnpu::share {
namespace {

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

}  // namespace

void serve_mailbox(Server& server, int doorbell, int mailbox_file) {
    const std::span<char> mailbox = map_mailbox(mailbox_file);
    const size_t half = mailbox.size() / 2;
    while (true) {
        pollfd bell{doorbell, POLLIN};
        wait_for_work(server, {&bell, 1});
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

}  // namespace vnpu::share
