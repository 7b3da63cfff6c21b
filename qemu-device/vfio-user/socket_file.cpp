// SPDX-License-Identifier: MIT
#include "vfio-user/socket_file.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <stdexcept>

#include "vfio-user/system.h"

namespace vnpu::vfio_user {
namespace {

sockaddr_un address_of(const std::string& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.empty() || path.size() >= sizeof address.sun_path) {
        throw std::invalid_argument("a socket's path must have from 1 to 107 bytes: " + path);
    }
    path.copy(address.sun_path, path.size());
    return address;
}

posix::UniqueFd new_socket(int type) {
    return posix::UniqueFd(check(socket(AF_UNIX, type | SOCK_CLOEXEC, 0), "cannot make a socket"));
}

// A socket of the wrong type tells whether the name is in use, and disturbs no server.
void remove_if_stale(const std::string& path) {
    const sockaddr_un address = address_of(path);
    struct stat file {};
    if (lstat(path.c_str(), &file) != 0) {
        return;
    }
    if (!S_ISSOCK(file.st_mode)) {
        throw std::runtime_error("cannot listen on " + path + ": it exists and is not a socket");
    }
    const posix::UniqueFd probe = new_socket(SOCK_DGRAM);
    if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
        errno != ECONNREFUSED) {
        throw std::runtime_error("cannot listen on " + path + ": another server has it");
    }
    unlink(path.c_str());
}

}  // namespace

void make_private_socket(const std::string& path, const std::function<bool()>& bind) {
    remove_if_stale(path);
    // A chmod() afterwards would leave a moment in which others could connect.
    const mode_t mask = umask(S_IXUSR | S_IRWXG | S_IRWXO);
    const bool is_bound = bind();
    const int cause = errno;
    umask(mask);
    if (!is_bound) {
        fail(cause, "cannot listen on " + path);
    }
}

PrivateListener::PrivateListener(std::string path)
    : path_(std::move(path)), socket_(new_socket(SOCK_STREAM)) {
    const sockaddr_un address = address_of(path_);
    make_private_socket(path_, [&] {
        return bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
               listen(fd(), 1) == 0;
    });
}

}  // namespace vnpu::vfio_user
