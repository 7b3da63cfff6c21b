// SPDX-License-Identifier: MIT
#include "vfio-user/debugger.h"

#include <sys/socket.h>

#include <array>

namespace vnpu::vfio_user {

void Debugger::serve(vnpu_device* core) {
    if (!connection_) {
        connection_ = posix::UniqueFd(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC));
        // While we wait for the debugger, the guest's accesses wait for us.
        const timeval patience{.tv_sec = 1};
        setsockopt(connection_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        vnpu_device_set_debugger(core, bool(connection_));
        return;
    }
    std::array<char, 4096> bytes{};
    if (const ssize_t count = read(fd(), bytes.data(), bytes.size()); count > 0) {
        vnpu_device_receive_from_debugger(core, bytes.data(), count);
    } else {
        vnpu_device_set_debugger(core, false);
        connection_ = {};
    }
}

void Debugger::send(std::string_view bytes) const {
    if (::send(connection_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) != std::ssize(bytes)) {
        // The next read detaches it, which cannot be done from inside the core.
        shutdown(connection_.get(), SHUT_RDWR);
    }
}

}  // namespace vnpu::vfio_user
