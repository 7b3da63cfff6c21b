// SPDX-License-Identifier: MIT
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "hal/error.h"
#include "support/posix/unique_fd.h"
#include "uapi/drm/vnpu_accel.h"

namespace vnpu::hal::drm {

// Throws the error that `code`, an errno, stands for. `action` follows "cannot".
[[noreturn]] void fail(int code, const std::string& action);

// One client of the driver. Every ioctl on it goes through here.
class File {
public:
    explicit File(const std::string& path);

    int fd() const { return fd_.get(); }
    uint64_t calls() const { return calls_; }

    // Returns 0 or an errno.
    int try_ioctl(unsigned long request, void* argument) noexcept;

    void ioctl(unsigned long request, void* argument, const char* action) {
        if (const int code = try_ioctl(request, argument)) {
            fail(code, action);
        }
    }

    template <typename Answer>
    Answer query(drm_vnpu_query_type type) {
        Answer answer{};
        drm_vnpu_query request{type, sizeof answer, reinterpret_cast<uint64_t>(&answer)};
        ioctl(DRM_IOCTL_VNPU_QUERY, &request, "query the device");
        return answer;
    }

private:
    posix::UniqueFd fd_;
    std::atomic<uint64_t> calls_ = 0;
};

}  // namespace vnpu::hal::drm
