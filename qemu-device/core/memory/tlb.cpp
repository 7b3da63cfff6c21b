// SPDX-License-Identifier: MIT
#include "core/memory/tlb.h"

#include <cstring>

#include <vnpu/hw/page_table.h>
#include <vnpu/hw/registers.h>

namespace vnpu::core {
namespace {

// Bounds the time of one look-up. A longer operand is seen as several extents.
constexpr uint64_t longest_extension = uint64_t{1} << 30;

uint64_t permission_for(Access access) {
    switch (access) {
    case Access::read:
        return VNPU_PTE_READ;
    case Access::write:
        return VNPU_PTE_WRITE;
    default:
        return VNPU_PTE_EXECUTE;
    }
}

}  // namespace

vnpu_fault AccessFailure::record() const {
    vnpu_fault fault{};
    fault.cause = cause;
    fault.access = access == Access::read    ? VNPU_ACCESS_READ
                   : access == Access::write ? VNPU_ACCESS_WRITE
                                             : VNPU_ACCESS_EXECUTE;
    fault.address = address;
    return fault;
}

Tlb::Tlb(Mmu& mmu) : mmu_(mmu) {
    mmu_.users_.push_back(&open_since_);
}

bool Tlb::select(unsigned space) {
    const uint64_t epoch = mmu_.spaces_[space].epoch;
    if (space == space_ && epoch == space_epoch_) {
        return false;
    }
    space_ = space;
    space_epoch_ = epoch;
    ranges_.clear();
    return true;
}

const Range* Tlb::find(uint64_t address, uint64_t size, Access access) {
    const uint64_t permission = permission_for(access);
    const Range* range = ranges_.find(address);

    // Failures are not cached, and a mapping may gain permissions without an invalidation.
    if (range == nullptr || (range->flags & permission) == 0) {
        if (ranges_.full()) {
            ranges_.clear();
        }
        ranges_.erase(address, address);
        const Walk walk = mmu_.walk(space_, address, size);
        if (walk.range.size == 0) {
            return fail(walk.cause, address, access);
        }
        if ((walk.range.flags & permission) == 0) {
            return fail(VNPU_FAULT_PERMISSION, address, access);
        }
        range = &ranges_.insert(walk.range);
    }
    if ((range->flags & VNPU_PTE_SYSTEM) != 0 && space_ != VNPU_FW_SPACE &&
        mmu_.dma_failures().take()) {
        return fail(VNPU_FAULT_DMA, address, access);
    }
    return extend(range, address, std::min(size, longest_extension));
}

// Whatever stops the range from growing is reported when the caller gets that far.
const Range* Tlb::extend(const Range* range, uint64_t address, uint64_t size) {
    while (range->size_from(address) < size) {
        const uint64_t end = range->last() + 1;
        if (ranges_.full() || ranges_.find(end) != nullptr) {
            break;
        }
        const Walk walk = mmu_.walk(space_, end, size - range->size_from(address));
        if (walk.range.size == 0) {
            break;
        }
        ranges_.insert(walk.range);
        range = ranges_.find(address);
    }
    return range;
}

std::span<std::byte> Tlb::translate(uint64_t address, uint64_t size, Access access) {
    const Range* range = find(address, size, access);
    if (range == nullptr) {
        return {};
    }
    return {range->at(address), std::min(size, range->size_from(address))};
}

bool Tlb::read(uint64_t address, void* destination, uint64_t size) {
    for (uint64_t done = 0; done < size;) {
        const auto bytes = translate(address + done, size - done, Access::read);
        if (bytes.empty()) {
            return false;
        }
        std::memcpy(static_cast<std::byte*>(destination) + done, bytes.data(), bytes.size());
        done += bytes.size();
    }
    return true;
}

bool Tlb::write(uint64_t address, const void* source, uint64_t size) {
    for (uint64_t done = 0; done < size;) {
        const auto bytes = translate(address + done, size - done, Access::write);
        if (bytes.empty()) {
            return false;
        }
        const std::byte* from = static_cast<const std::byte*>(source) + done;
        if (size == sizeof(uint64_t) && address % sizeof(uint64_t) == 0) {
            // The host may be polling this word.
            uint64_t word = 0;
            std::memcpy(&word, from, sizeof(word));
            __atomic_store_n(reinterpret_cast<uint64_t*>(bytes.data()), word, __ATOMIC_RELEASE);
        } else {
            std::memcpy(bytes.data(), from, bytes.size());
        }
        done += bytes.size();
    }
    return true;
}

const Range* Tlb::fail(vnpu_fault_cause cause, uint64_t address, Access access) {
    failure_ = {cause, access, address};
    return nullptr;
}

}  // namespace vnpu::core
