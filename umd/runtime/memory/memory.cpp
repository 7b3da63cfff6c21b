// SPDX-License-Identifier: MIT
#include "runtime/memory/memory.h"

#include "runtime/address.h"
#include "runtime/error.h"

namespace vnpu::runtime {

struct Memory::Charge {
    Charge(std::shared_ptr<Budget> account, uint64_t bytes, uint64_t limit)
        : budget(std::move(account)), size(bytes) {
        uint64_t used = budget->used;
        do {
            if (limit != 0 && size > limit - used) {
                fail(VNPU_ERROR_LIMIT_EXCEEDED,
                     "cannot allocate {} bytes: the context holds {} of its limit of {}", size,
                     used, limit);
            }
        } while (!budget->used.compare_exchange_weak(used, used + size));
    }

    ~Charge() {
        allocation.reset();
        budget->used -= size;
    }

    std::shared_ptr<Budget> budget;
    uint64_t size;
    std::optional<Allocation> allocation;
};

void check_allocation_size(uint64_t size) {
    if (size >> (VNPU_ADDRESS_BITS - 1)) {
        fail(VNPU_ERROR_OUT_OF_DEVICE_MEMORY, "{} bytes do not fit the address space", size);
    }
}

Memory::Memory(std::shared_ptr<hal::Context> context, uint64_t limit)
    : context_(std::move(context)), limit_(limit) {}

std::shared_ptr<Allocation> Memory::allocate_vram(uint64_t size, bool shareable) {
    const auto charge = std::make_shared<Charge>(budget_, round_up(size, VNPU_PAGE_SIZE), limit_);
    charge->allocation.emplace(context_, hal::Placement::vram, size, shareable);
    const uint64_t used = budget_->used;
    uint64_t peak = budget_->peak;
    while (peak < used && !budget_->peak.compare_exchange_weak(peak, used)) {
    }
    return {charge, &*charge->allocation};
}

uint64_t Memory::allocate(vnpu_memory_kind kind, uint64_t size, uint32_t flags) {
    check_allocation_size(size);
    const bool shareable = flags & VNPU_MEMORY_SHAREABLE;
    Region region{.size = size, .kind = kind, .origin = Origin::allocated, .flags = flags};
    region.allocation =
        kind == VNPU_MEMORY_HOST
            ? std::make_shared<Allocation>(context_, hal::Placement::system, size, shareable)
            : allocate_vram(size, shareable);

    Allocation& allocation = *region.allocation;
    region.writable_base = region.cpu_accessible()
                               ? allocation.bind_for_cpu_and_device(hal::Access::read_write)
                               : allocation.bind_for_device(hal::Access::read_write);
    // Kernels are given a second, read-only view of constant memory.
    const uint64_t base = region.base = kind == VNPU_MEMORY_CONSTANT
                                            ? allocation.bind_for_device(hal::Access::read)
                                            : region.writable_base;
    add(std::move(region));
    return base;
}

uint64_t Memory::import(int fd, uint32_t flags) {
    const bool writable = !(flags & VNPU_MEMORY_READ_ONLY);
    const hal::Access access = writable ? hal::Access::read_write : hal::Access::read;
    auto allocation = std::make_shared<Allocation>(context_, context_->import_dma_buf(fd, access));
    const uint64_t base = allocation->bind_for_cpu_and_device(access);
    add({.base = base,
         .size = allocation->buffer().size(),
         .kind = VNPU_MEMORY_IMPORTED,
         .origin = Origin::allocated,
         .flags = flags,
         .writable_base = writable ? base : 0,
         .allocation = allocation});
    return base;
}

void Memory::add(Region region) {
    const std::lock_guard lock(mutex_);
    regions_.emplace(region.base, std::move(region));
}

Region Memory::at(uint64_t base) {
    const std::lock_guard lock(mutex_);
    const Region* region = find_locked(base);
    if (!region) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "{:#x} is not memory of this context, or is freed", base);
    }
    if (region->base != base) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "{:#x} is {} bytes into an allocation, not its start",
             base, base - region->base);
    }
    return *region;
}

void Memory::remove(uint64_t base) {
    decltype(regions_)::node_type removed;  // outlives the lock
    const std::lock_guard lock(mutex_);
    removed = regions_.extract(base);
    if (!removed) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "{:#x} is already freed", base);
    }
}

Region* Memory::find_locked(uint64_t address) {
    const auto next = regions_.upper_bound(address);
    if (next == regions_.begin()) {
        return nullptr;
    }
    Region& region = std::prev(next)->second;
    return address - region.base < region.size ? &region : nullptr;
}

std::optional<Region> Memory::containing(uint64_t address) {
    const std::lock_guard lock(mutex_);
    const Region* region = find_locked(address);
    return region ? std::optional(*region) : std::nullopt;
}

bool Memory::overlaps(uint64_t address, uint64_t size) {
    const std::lock_guard lock(mutex_);
    const auto next = regions_.lower_bound(address);
    return find_locked(address) || (next != regions_.end() && next->first - address < size);
}

void Memory::set_label(uint64_t address, const char* label) {
    const std::lock_guard lock(mutex_);
    Region* region = find_locked(address);
    if (!region) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "{:#x} is not memory of this context", address);
    }
    region->label = label;
    if (region->allocation) {
        region->allocation->buffer().set_label(label);
    }
}

std::optional<Region> Memory::nearest(uint64_t address) {
    const std::lock_guard lock(mutex_);
    if (regions_.empty()) {
        return std::nullopt;
    }
    const auto next = regions_.upper_bound(address);
    if (next == regions_.begin()) {
        return next->second;
    }
    const Region& previous = std::prev(next)->second;
    const uint64_t end = previous.base + previous.size;
    if (next == regions_.end() || address < end || address - end < next->first - address) {
        return previous;
    }
    return next->second;
}

std::optional<uint64_t> Memory::translate(const void* pointer, uint64_t size, bool write,
                                          const char* what) {
    const uint64_t address = address_of(pointer);
    if (!pointer) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "the {} is null", what);
    }

    const std::lock_guard lock(mutex_);
    const Region* region = find_locked(address);
    if (!region) {
        if (is_device_only_address(address)) {
            fail(VNPU_ERROR_INVALID_ARGUMENT,
                 "the {} ({}) is device memory that is freed, or belongs to another context", what,
                 pointer);
        }
        if ((address | size) >> VNPU_ADDRESS_BITS) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "the {} leaves the address space", what);
        }
        return std::nullopt;
    }
    const uint64_t offset = address - region->base;
    if (size > region->size - offset) {
        fail(VNPU_ERROR_INVALID_ARGUMENT,
             "the {} is {} bytes at offset {}, but its allocation has only {} bytes", what, size,
             offset, region->size);
    }
    if (write && region->writable_base == 0) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "the {} is read-only", what);
    }
    return write ? region->writable_base + offset : address;
}

uint64_t Memory::device_address(const void* pointer, uint64_t size, bool write, const char* what) {
    const std::optional<uint64_t> address = translate(pointer, size, write, what);
    if (!address) {
        fail(VNPU_ERROR_INVALID_ARGUMENT,
             "the {} is ordinary memory, which the device cannot reach; allocate or register it",
             what);
    }
    return *address;
}

}  // namespace vnpu::runtime
