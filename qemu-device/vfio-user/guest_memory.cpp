// SPDX-License-Identifier: MIT
#include "vfio-user/guest_memory.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

namespace vnpu::vfio_user {
namespace {

constexpr size_t most_regions = size_t{1} << 22;
constexpr size_t most_files = 1024;

}  // namespace

std::shared_ptr<SharedMapping> GuestMemory::map_whole(int fd, uint64_t offset, uint64_t size,
                                                      bool write) {
    struct stat file {};
    check(fstat(fd, &file), "cannot examine the memory's file");
    const auto file_size = static_cast<uint64_t>(file.st_size);
    if (!S_ISREG(file.st_mode) || size == 0 || offset > file_size || size > file_size - offset) {
        fail(EINVAL, "the range is not in its file");
    }
    const bool is_writable = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
    if (write && !is_writable) {
        fail(EACCES, "the memory's file is read-only");
    }

    const std::tuple key{file.st_dev, file.st_ino, file.st_size, is_writable};
    if (const auto known = files_.find(key); known != files_.end() && !known->second.expired()) {
        return known->second.lock();
    }
    std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
    if (files_.size() >= most_files) {
        fail(ENOSPC, "the memory has too many files");
    }
    auto mapping = std::make_shared<SharedMapping>(fd, file_size, is_writable);
    files_.emplace(key, mapping);
    return mapping;
}

void GuestMemory::add(BusRange range, bool is_writable, int fd, uint64_t offset) {
    const std::lock_guard lock(mutex_);
    if (regions_.size() >= most_regions) {
        fail(ENOSPC, "the memory has too many regions");
    }
    auto file = fd < 0 ? nullptr : map_whole(fd, offset, range.last - range.first + 1, is_writable);
    regions_.emplace(range.first, Region{range.last, is_writable, std::move(file), offset});
}

void GuestMemory::split_before(uint64_t address) {
    const auto next = regions_.lower_bound(address);
    if (next == regions_.begin()) {
        return;
    }
    auto& [first, head] = *std::prev(next);
    if (head.last >= address) {
        if (regions_.size() >= 2 * most_regions) {
            fail(ENOSPC, "the memory has too many regions");
        }
        regions_.emplace(address, head).first->second.offset += address - first;
        head.last = address - 1;
    }
}

GuestMemory::Removed GuestMemory::remove(BusRange range) {
    const std::lock_guard lock(mutex_);
    split_before(range.first);
    split_before(range.last + 1);
    Removed removed;
    auto region = regions_.lower_bound(range.first);
    while (region != regions_.end() && region->first <= range.last) {
        removed.push_back(std::move(region->second.file));
        region = regions_.erase(region);
    }
    return removed;
}

std::span<std::byte> GuestMemory::find(uint64_t address, uint64_t size, bool write) {
    const std::lock_guard lock(mutex_);
    auto region = regions_.upper_bound(address);
    if (region == regions_.begin() || (--region)->second.last < address) {
        return {};
    }
    const Region& start = region->second;
    if (!start.file) {
        std::call_once(told_of_unshared_, [] {
            std::fputs(
                "vnpu-vfio-user: DMA to memory that is not shared; if it is the guest's RAM, give "
                "QEMU a memory-backend-memfd with share=on\n",
                stderr);
        });
        return {};
    }

    // An IOMMU hands over even contiguous memory a page at a time.
    const uint64_t offset = start.offset + (address - region->first);
    uint64_t found = 0;
    for (; found < size && region != regions_.end(); ++region) {
        const auto& [first, piece] = *region;
        const bool follows = found == 0 || (first == address + found && piece.file == start.file &&
                                            piece.offset == offset + found);
        if (!follows || (write && !piece.is_writable)) {
            break;
        }
        found = piece.last - address + 1;
    }
    return start.file->bytes().subspan(offset, std::min(found, size));
}

}  // namespace vnpu::vfio_user
