// SPDX-License-Identifier: MIT
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "hal/context.h"
#include "runtime/memory/address_range.h"

namespace vnpu::runtime {

// A buffer and its bindings, which end with it.
class Allocation {
public:
    Allocation(std::shared_ptr<hal::Context> context, std::unique_ptr<hal::Buffer> buffer)
        : context_(std::move(context)), buffer_(std::move(buffer)) {}

    Allocation(const std::shared_ptr<hal::Context>& context, hal::Placement placement,
               uint64_t size, bool shareable = false);

    ~Allocation();

    hal::Buffer& buffer() const { return *buffer_; }

    // An address for the whole buffer that the CPU cannot use.
    uint64_t reserve_address();

    void bind(uint64_t address, uint64_t offset, uint64_t size, hal::Access access);

    // These bind the whole buffer and return its address.
    uint64_t bind_for_device(hal::Access access);
    uint64_t bind_for_cpu_and_device(hal::Access access);

private:
    struct Binding {
        uint64_t address;
        uint64_t size;
    };

    std::shared_ptr<hal::Context> context_;
    std::unique_ptr<hal::Buffer> buffer_;
    std::list<AddressRange> ranges_;
    std::vector<Binding> bindings_;
};

}  // namespace vnpu::runtime
