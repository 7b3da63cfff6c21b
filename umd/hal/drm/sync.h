// SPDX-License-Identifier: MIT
// Syncobjs and sync_files.
#pragma once

#include "hal/drm/file.h"
#include "hal/queue.h"

namespace vnpu::hal::drm {

// The file must outlive it.
class Syncobj {
public:
    explicit Syncobj(File& file, uint32_t flags = 0);
    ~Syncobj();
    Syncobj(const Syncobj&) = delete;
    Syncobj& operator=(const Syncobj&) = delete;

    uint32_t handle() const { return handle_; }

    // These two are for a binary syncobj.
    void import_sync_file(const posix::UniqueFd& sync_file);
    posix::UniqueFd export_sync_file() const;

    // Unless it has already signalled, the file will carry the fence's error.
    posix::UniqueFd export_point(uint64_t point) const;

private:
    File& file_;
    uint32_t handle_ = 0;
};

std::shared_ptr<Timeline> import_sync_file(int fd);

}  // namespace vnpu::hal::drm
