// SPDX-License-Identifier: MIT
#include "runtime/address_range.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "runtime/address.h"
#include "runtime/error.h"
#include "vnpu/hw/page_table.h"

namespace vnpu::runtime {
namespace {

constexpr uint64_t min_area_size = uint64_t{1} << 30;

class Arena {
public:
    uint64_t allocate(uint64_t size, uint64_t alignment) {
        const std::lock_guard lock(mutex_);
        auto hole = std::find_if(holes_.begin(), holes_.end(), [&](const auto& range) {
            return round_up(range.first, alignment) + size <= range.second;
        });
        if (hole == holes_.end())
            hole = reserve_area(size + alignment);

        const auto [start, end] = *hole;
        const uint64_t address = round_up(start, alignment);
        if (address + size < end)
            holes_.emplace(address + size, end);
        if (address == start)
            holes_.erase(hole);
        else
            hole->second = address;
        return address;
    }

    void release(uint64_t start, uint64_t size) {
        const std::lock_guard lock(mutex_);
        uint64_t end = start + size;
        auto next = holes_.lower_bound(start);
        if (next != holes_.end() && next->first == end) {
            end = next->second;
            next = holes_.erase(next);
        }
        if (next != holes_.begin() && std::prev(next)->second == start)
            std::prev(next)->second = end;
        else
            holes_.emplace(start, end);
    }

    bool contains(uint64_t address) {
        const std::lock_guard lock(mutex_);
        const auto next = areas_.upper_bound(address);
        return next != areas_.begin() && address < std::prev(next)->second;
    }

private:
    using Ranges = std::map<uint64_t, uint64_t>;  // start -> end

    Ranges::iterator reserve_area(uint64_t size) {
        size = std::max(size, min_area_size);
        void* area =
            mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (area == MAP_FAILED) {
            fail(VNPU_ERROR_LIMIT_EXCEEDED,
                 "cannot reserve {} bytes of addresses for device memory; see ulimit -v", size);
        }
        const uint64_t start = address_of(area);
        areas_.emplace(start, start + size);
        return holes_.emplace(start, start + size).first;
    }

    std::mutex mutex_;
    Ranges areas_;
    Ranges holes_;
};

Arena& arena() {
    static auto* const instance = new Arena;
    return *instance;
}

}  // namespace

AddressRange::AddressRange(uint64_t size)
    : reserved_size_(round_up(size, VNPU_PAGE_SIZE) + VNPU_PAGE_SIZE) {
    const bool large = size >= VNPU_LARGE_PAGE_SIZE;
    address_ = arena().allocate(reserved_size_, large ? VNPU_LARGE_PAGE_SIZE : VNPU_PAGE_SIZE);
}

AddressRange::~AddressRange() {
    arena().release(address_, reserved_size_);
}

bool is_device_only_address(uint64_t address) {
    return arena().contains(address);
}

}  // namespace vnpu::runtime
