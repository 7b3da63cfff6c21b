// SPDX-License-Identifier: MIT
// The device's memory, as a file that the client maps too.
#pragma once

#include <cstdint>

#include "support/posix/unique_fd.h"
#include "vfio-user/system.h"

namespace vnpu::vfio_user {

class Vram {
public:
    explicit Vram(uint64_t size);

    int fd() const { return file_.get(); }
    std::span<std::byte> bytes() const { return mapping_.bytes(); }

    void clear(uint64_t offset, uint64_t size) const;
    // Returns whether the range is now zero, and takes no memory.
    bool discard(uint64_t offset, uint64_t size) const;

private:
    posix::UniqueFd file_;
    SharedMapping mapping_;
};

}  // namespace vnpu::vfio_user
