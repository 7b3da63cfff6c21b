// SPDX-License-Identifier: MIT
// Unix sockets that only their owner can connect to.
#pragma once

#include <functional>
#include <string>

#include "support/posix/unique_fd.h"

namespace vnpu::vfio_user {

// Has `bind` make the socket, or else set errno. Replaces nothing but a socket whose server has
// gone.
void make_private_socket(const std::string& path, const std::function<bool()>& bind);

class PrivateListener {
public:
    explicit PrivateListener(std::string path);
    PrivateListener(const PrivateListener&) = delete;
    PrivateListener& operator=(const PrivateListener&) = delete;
    ~PrivateListener() { unlink(path_.c_str()); }

    int fd() const { return socket_.get(); }

private:
    std::string path_;
    posix::UniqueFd socket_;
};

}  // namespace vnpu::vfio_user
