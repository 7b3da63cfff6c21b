// SPDX-License-Identifier: MIT
// Addresses for memory that only the device sees. They are cut from areas that the process has
// reserved and never releases, so they differ from every CPU pointer and between contexts, and a
// freed one cannot be mistaken for ordinary memory.
#pragma once

#include <cstdint>

namespace vnpu::runtime {

// Followed by an unused page, so that an overrun faults.
class AddressRange {
public:
    explicit AddressRange(uint64_t size);
    ~AddressRange();
    AddressRange(const AddressRange&) = delete;
    AddressRange& operator=(const AddressRange&) = delete;

    uint64_t address() const { return address_; }

private:
    uint64_t address_;
    uint64_t reserved_size_;
};

// Whether some AddressRange does or could contain the address.
bool is_device_only_address(uint64_t address);

}  // namespace vnpu::runtime
