// SPDX-License-Identifier: MIT
// What the client has mapped for DMA.
//
// libvfio-user's own table does not fit a guest with an IOMMU. It calls mmap() for each page, of
// which Linux allows 65,530 by default, and removes only an exact match, whereas QEMU unmaps
// ranges.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "vfio-user/system.h"

namespace vnpu::vfio_user {

// Bus addresses, inclusive.
struct BusRange {
    uint64_t first;
    uint64_t last;
};

class GuestMemory {
public:
    // The memory that was taken away stays mapped for as long as this is kept.
    using Removed = std::vector<std::shared_ptr<SharedMapping>>;

    // The range must be free. Without a file (`fd` is -1), the device cannot reach it.
    void add(BusRange range, bool is_writable, int fd, uint64_t offset);
    [[nodiscard]] Removed remove(BusRange range);

    // Returns a contiguous start of the range, or nothing. For any thread.
    std::span<std::byte> find(uint64_t address, uint64_t size, bool write);

private:
    struct Region {
        uint64_t last;
        bool is_writable;
        std::shared_ptr<SharedMapping> file;
        uint64_t offset;
    };

    std::shared_ptr<SharedMapping> map_whole(int fd, uint64_t offset, uint64_t size, bool write);
    void split_before(uint64_t address);

    std::mutex mutex_;
    std::map<uint64_t, Region> regions_;
    std::map<std::tuple<dev_t, ino_t, off_t, bool>, std::weak_ptr<SharedMapping>> files_;
    std::once_flag told_of_unshared_;
};

}  // namespace vnpu::vfio_user
