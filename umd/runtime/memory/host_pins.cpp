// SPDX-License-Identifier: MIT
#include "runtime/memory/host_pins.h"

#include "runtime/context.h"

namespace vnpu::runtime {

void HostPins::add(uint64_t address, uint64_t size, uint32_t flags) {
    if (address == 0 || size == 0 || (address | size | (address + size)) >> VNPU_ADDRESS_BITS) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "cannot register {} bytes at {:#x}", size, address);
    }
    const uint64_t end = address + size;
    const bool writable = !(flags & VNPU_MEMORY_READ_ONLY);
    const hal::Access access = writable ? hal::Access::read_write : hal::Access::read;

    // Such a page is about to be pinned again, which running work must not see.
    if (writable && (is_shared_read_only(address) || is_shared_read_only(end - 1))) {
        context_.drain();
    }

    const std::lock_guard lock(mutex_);
    if (context_.memory().overlaps(address, size) || is_device_only_address(address)) {
        fail(VNPU_ERROR_INVALID_ARGUMENT,
             "the {} bytes at {:#x} overlap memory that is already allocated or registered", size,
             address);
    }

    const uint64_t whole_start = round_up(address, VNPU_PAGE_SIZE);
    const uint64_t whole_end = round_down(end, VNPU_PAGE_SIZE);
    Registration registration;
    if (address != whole_start) {
        registration.first_page = share_page(whole_start - VNPU_PAGE_SIZE, access);
    }
    if (end != whole_end) {
        registration.last_page = share_page(whole_end, access);
    }
    if (whole_start < whole_end) {
        registration.whole_pages = pin_pages(whole_start, whole_end - whole_start, access);
        registration.whole_pages->bind(whole_start, 0, whole_end - whole_start, access);
    }

    registrations_.emplace(address, std::move(registration));
    context_.memory().add({.base = address,
                           .size = size,
                           .kind = VNPU_MEMORY_REGISTERED,
                           .origin = Origin::registered,
                           .flags = flags,
                           .writable_base = writable ? address : 0});
}

void HostPins::remove(uint64_t address) {
    const std::lock_guard lock(mutex_);
    if (!registrations_.contains(address)) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "{:#x} is not the start of registered memory", address);
    }
    context_.memory().remove(address);
    registrations_.erase(address);
    std::erase_if(shared_pages_, [](const auto& page) { return page.second.expired(); });
}

std::unique_ptr<Allocation> HostPins::pin_pages(uint64_t address, uint64_t size,
                                                hal::Access access) {
    return std::make_unique<Allocation>(context_.hal(),
                                        context_.hal()->pin_memory(address, size, access));
}

std::shared_ptr<HostPins::Pin> HostPins::share_page(uint64_t page, hal::Access access) {
    std::shared_ptr<Pin> pin = shared_pages_[page].lock();
    if (pin && (pin->access == access || access == hal::Access::read)) {
        return pin;
    }
    if (!pin) {
        shared_pages_[page] = pin = std::make_shared<Pin>();
    }
    // Pin first: if the page is not writable, its neighbour keeps what it had.
    *pin = {pin_pages(page, VNPU_PAGE_SIZE, access), access};
    pin->allocation->bind(page, 0, VNPU_PAGE_SIZE, access);
    return pin;
}

bool HostPins::is_shared_read_only(uint64_t address) {
    const std::lock_guard lock(mutex_);
    const auto page = shared_pages_.find(round_down(address, VNPU_PAGE_SIZE));
    const std::shared_ptr<Pin> pin = page != shared_pages_.end() ? page->second.lock() : nullptr;
    return pin && pin->access == hal::Access::read;
}

}  // namespace vnpu::runtime
