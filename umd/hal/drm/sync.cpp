// SPDX-License-Identifier: MIT
#include "hal/drm/sync.h"

#include <fcntl.h>
#include <linux/sync_file.h>
#include <poll.h>
#include <xf86drm.h>

#include <algorithm>

namespace vnpu::hal::drm {
namespace {

posix::UniqueFd duplicate(int fd) {
    posix::UniqueFd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (!copy) {
        fail(errno, "take a sync_file");
    }
    return copy;
}

class SyncFile final : public Timeline {
public:
    explicit SyncFile(int fd) : fd_(duplicate(fd)) {
        sync_file_info info{};
        if (drmIoctl(fd_.get(), SYNC_IOC_FILE_INFO, &info) != 0) {
            throw Error(ErrorKind::invalid_argument, "the descriptor is not a sync_file");
        }
    }

    uint64_t completed() override { return status() != 0; }
    uint64_t first_failed() override { return status() < 0; }
    posix::UniqueFd export_fence(uint64_t) override { return duplicate(fd_.get()); }

    bool wait(uint64_t, Clock::time_point deadline) override {
        pollfd request{.fd = fd_.get(), .events = POLLIN};
        for (;;) {
            const int64_t left =
                std::max(std::chrono::nanoseconds(deadline - Clock::now()).count(), int64_t{0});
            const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
            const int ready = ppoll(&request, 1, &timeout, nullptr);
            if (ready >= 0) {
                return ready != 0;
            }
        }
    }

private:
    // 0 while pending, then 1 or a negative errno.
    int status() const {
        sync_file_info info{};
        drmIoctl(fd_.get(), SYNC_IOC_FILE_INFO, &info);
        return info.status;
    }

    const posix::UniqueFd fd_;
};

}  // namespace

Syncobj::Syncobj(File& file, uint32_t flags) : file_(file) {
    drm_syncobj_create request{.flags = flags};
    file_.ioctl(DRM_IOCTL_SYNCOBJ_CREATE, &request, "create a syncobj");
    handle_ = request.handle;
}

Syncobj::~Syncobj() {
    drm_syncobj_destroy request{.handle = handle_};
    file_.try_ioctl(DRM_IOCTL_SYNCOBJ_DESTROY, &request);
}

void Syncobj::import_sync_file(const posix::UniqueFd& sync_file) {
    drm_syncobj_handle request{.handle = handle_,
                               .flags = DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE,
                               .fd = sync_file.get()};
    file_.ioctl(DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, &request, "import a sync_file");
}

posix::UniqueFd Syncobj::export_sync_file() const {
    drm_syncobj_handle request{.handle = handle_,
                               .flags = DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE};
    file_.ioctl(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, &request, "export a sync_file");
    return posix::UniqueFd(request.fd);
}

posix::UniqueFd Syncobj::export_point(uint64_t point) const {
    const Syncobj binary(file_);
    drm_syncobj_transfer transfer{
        .src_handle = handle_, .dst_handle = binary.handle(), .src_point = point};
    file_.ioctl(DRM_IOCTL_SYNCOBJ_TRANSFER, &transfer, "export a sync_file");
    const posix::UniqueFd chain = binary.export_sync_file();

    // A timeline's link hides the error of the fence inside it. Merging unwraps the link.
    sync_merge_data merge{.name = "vnpu", .fd2 = chain.get()};
    if (drmIoctl(chain.get(), SYNC_IOC_MERGE, &merge) != 0) {
        fail(errno, "export a sync_file");
    }
    return posix::UniqueFd(merge.fence);
}

std::shared_ptr<Timeline> import_sync_file(int fd) {
    return std::make_shared<SyncFile>(fd);
}

}  // namespace vnpu::hal::drm
