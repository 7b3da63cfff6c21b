// SPDX-License-Identifier: MIT
#include "runtime/memory/address_range.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include <vnpu/hw/page_table.h>

#include "runtime/address.h"
#include "runtime/error.h"

namespace vnpu::runtime {
namespace {

constexpr uint64_t min_area_size = uint64_t{1} << 30;

class Arena {
public:
    uint64_t allocate(uint64_t size, uint64_t alignment) {
        const std::lock_guard lock(mutex_);
        auto best = holes_by_size_.lower_bound({size, 0});
        if (best != holes_by_size_.end() &&
            round_up(best->second, alignment) + size > best->second + best->first) {
            best = holes_by_size_.lower_bound({size + alignment, 0});
        }
        const uint64_t start =
            best != holes_by_size_.end() ? best->second : reserve_area(size + alignment);

        const uint64_t end = remove_hole(start);
        const uint64_t address = round_up(start, alignment);
        add_hole(start, address);
        add_hole(address + size, end);
        return address;
    }

    void release(uint64_t start, uint64_t size) {
        const std::lock_guard lock(mutex_);
        uint64_t end = start + size;
        if (holes_.contains(end)) {
            end = remove_hole(end);
        }
        if (const auto next = holes_.lower_bound(start);
            next != holes_.begin() && std::prev(next)->second == start) {
            start = std::prev(next)->first;
            remove_hole(start);
        }
        add_hole(start, end);
    }

    bool contains(uint64_t address) {
        const std::lock_guard lock(mutex_);
        const auto next = areas_.upper_bound(address);
        return next != areas_.begin() && address < std::prev(next)->second;
    }

private:
    using Ranges = std::map<uint64_t, uint64_t>;  // start -> end

    void add_hole(uint64_t start, uint64_t end) {
        if (start < end) {
            holes_.emplace(start, end);
            holes_by_size_.emplace(end - start, start);
        }
    }

    // Returns its end.
    uint64_t remove_hole(uint64_t start) {
        const uint64_t end = holes_.extract(start).mapped();
        holes_by_size_.erase({end - start, start});
        return end;
    }

    // Returns the start of the new hole.
    uint64_t reserve_area(uint64_t size) {
        size = std::max(size, min_area_size);
        void* area =
            mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (area == MAP_FAILED) {
            fail(VNPU_ERROR_LIMIT_EXCEEDED,
                 "cannot reserve {} bytes of addresses for device memory; see ulimit -v", size);
        }
        const uint64_t start = address_of(area);
        areas_.emplace(start, start + size);
        add_hole(start, start + size);
        return start;
    }

    std::mutex mutex_;
    Ranges areas_;
    Ranges holes_;
    std::set<std::pair<uint64_t, uint64_t>> holes_by_size_;  // size and start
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
