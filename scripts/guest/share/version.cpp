// SPDX-License-Identifier: MIT
#include "share/version.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <ctime>

namespace vnpu::share {
namespace {

// The coarsest clock of a file system: FAT's.
constexpr time_t longest_tick_s = 2;

// Linux grants this lease only then, and only to the file's owner.
bool surely_has_no_writer(int descriptor) {
    return fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0 &&
           fcntl(descriptor, F_SETLEASE, F_UNLCK) == 0;
}

// A store to a shared mapping changes the file's times only if it faults, which it does not on a
// page that is dirty already. Writing such pages back protects them again.
bool make_stores_change_times(int descriptor) {
    struct statfs system {};
    if (fstatfs(descriptor, &system) != 0) {
        return false;
    }
    switch (system.f_type) {
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
    case HUGETLBFS_MAGIC:
        // Their pages are never protected.
        return false;
    case OVERLAYFS_SUPER_MAGIC:
        // Mappings belong to the file underneath, which only this call reaches.
        return fdatasync(descriptor) == 0;
    default:
        return surely_has_no_writer(descriptor) ||
               sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE_AND_WAIT) == 0;
    }
}

}  // namespace

Version version_of(const struct stat& status) {
    return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
            status.st_ctim.tv_nsec};
}

std::optional<Version> dependable_version(int descriptor) {
    struct stat status {};
    // A file that changed in this tick of its clock can change again and look the same.
    if (fstat(descriptor, &status) != 0 ||
        std::time(nullptr) - status.st_ctim.tv_sec <= longest_tick_s ||
        !make_stores_change_times(descriptor)) {
        return std::nullopt;
    }
    return version_of(status);
}

}  // namespace vnpu::share
