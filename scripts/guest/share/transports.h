// SPDX-License-Identifier: MIT
// The ways by which requests reach the server. Each returns when QEMU closes the socket.
#pragma once

#include <poll.h>

#include <span>

#include "share/server.h"

namespace vnpu::share {

// For our QEMU: qemu-device/pci/virtio-fs-mailbox.c is the other end.
void serve_mailbox(Server& server, int doorbell, int mailbox_file);

// For any QEMU, as the back end of its vhost-user-fs-pci.
void serve_vhost_user(Server& server, int connection);

// Waits for one of `sources`, and meanwhile closes the files that have gone unused.
inline void wait_for_work(Server& server, std::span<pollfd> sources) {
    int patience = 0;
    do {
        server.tree().release_old_files();
        patience = server.tree().holds_files() ? Tree::hold_time.count() : -1;
    } while (check(TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), patience))) == 0);
}

}  // namespace vnpu::share
