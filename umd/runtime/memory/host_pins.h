// SPDX-License-Identifier: MIT
// Registering the caller's memory. The device maps whole pages at the caller's own addresses, so
// registrations that are neighbours share the page between them.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "runtime/memory/allocation.h"

namespace vnpu::runtime {

class Context;

// Thread-safe.
class HostPins {
public:
    explicit HostPins(Context& context) : context_(context) {}

    // These add and remove the region in the context's Memory too.
    void add(uint64_t address, uint64_t size, uint32_t flags);
    void remove(uint64_t address);

private:
    struct Pin {
        std::unique_ptr<Allocation> allocation;
        hal::Access access;
    };

    std::unique_ptr<Allocation> pin_pages(uint64_t address, uint64_t size, hal::Access access);
    std::shared_ptr<Pin> share_page(uint64_t page, hal::Access access);
    bool is_shared_read_only(uint64_t address);

    struct Registration {
        std::shared_ptr<Pin> first_page, last_page;  // if they are only partly covered
        std::unique_ptr<Allocation> whole_pages;
    };

    Context& context_;
    std::mutex mutex_;
    std::map<uint64_t, Registration> registrations_;
    std::map<uint64_t, std::weak_ptr<Pin>> shared_pages_;
};

}  // namespace vnpu::runtime
