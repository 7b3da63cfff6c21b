// SPDX-License-Identifier: MIT
#include "hal/drm/file.h"

#include <fcntl.h>
#include <xf86drm.h>

#include <cstring>

#include <fmt/core.h>

namespace vnpu::hal::drm {

void fail(int code, const std::string& action) {
    ErrorKind kind = ErrorKind::io;
    const char* cause = std::strerror(code);
    switch (code) {
    case EINVAL:
    case EBADF:
    case EFAULT:
        kind = ErrorKind::invalid_argument;
        break;
    case EOPNOTSUPP:
        kind = ErrorKind::unsupported;
        break;
    case EACCES:
    case EPERM:
        kind = ErrorKind::permission_denied;
        break;
    case ENOMEM:
        kind = ErrorKind::out_of_host_memory;
        break;
    case EMFILE:
        kind = ErrorKind::limit_exceeded;
        break;
    case ENOSPC:
        kind = ErrorKind::limit_exceeded;
        cause = "the driver's limit on their number is reached";
        break;
    case ENODEV:
        kind = ErrorKind::device_lost;
        cause = "the device was removed, or has failed for good";
        break;
    default:
        break;
    }
    throw Error(kind, fmt::format("cannot {}: {}", action, cause));
}

File::File(const std::string& path) : fd_(open(path.c_str(), O_RDWR | O_CLOEXEC)) {
    if (fd_) {
        return;
    }
    const int code = errno;
    if (code == EACCES || code == EPERM) {
        throw Error(ErrorKind::permission_denied,
                    fmt::format("no permission to open {}; join the group that owns it (usually "
                                "render) and log in again",
                                path));
    }
    if (code == ENOENT) {
        throw Error(ErrorKind::no_device,
                    fmt::format("{} does not exist; mount devtmpfs, or pass the device into the "
                                "container",
                                path));
    }
    fail(code, "open " + path);
}

int File::try_ioctl(unsigned long request, void* argument) noexcept {
    calls_.fetch_add(1, std::memory_order_relaxed);
    return drmIoctl(fd_.get(), request, argument) == 0 ? 0 : errno;
}

}  // namespace vnpu::hal::drm
