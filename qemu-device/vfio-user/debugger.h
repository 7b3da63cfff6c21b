// SPDX-License-Identifier: MIT
// Connects the core's GDB stub to a socket.
#pragma once

#include <string_view>

#include "core/vnpu_device.h"
#include "support/posix/unique_fd.h"

namespace vnpu::vfio_user {

class Debugger {
public:
    // With a `listener` of -1, none ever attaches.
    explicit Debugger(int listener) : listener_(listener) {}

    // Call serve() when this becomes readable.
    int fd() const { return connection_ ? connection_.get() : listener_; }
    void serve(vnpu_device* core);

    void send(std::string_view bytes) const;

private:
    int listener_;
    posix::UniqueFd connection_;
};

}  // namespace vnpu::vfio_user
