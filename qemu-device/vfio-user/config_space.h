// SPDX-License-Identifier: MIT
// The function's PCI configuration space: that of qemu-device/pci, but for AER. A client stops its
// machine when it is told of an error, and never passes one on to the guest.
#pragma once

#include <linux/pci_regs.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace vnpu::vfio_user {

constexpr uint64_t msix_bar_size = 0x1000;

class ConfigSpace {
public:
    static constexpr size_t size = PCI_CFG_SPACE_EXP_SIZE;

    // As after a reset.
    explicit ConfigSpace(uint64_t vram_bar_size);

    // The access must lie inside.
    void read(uint64_t offset, std::span<std::byte> data) const;
    void write(uint64_t offset, std::span<const std::byte> data);

    bool is_in_d3() const;
    bool decodes_memory() const;
    bool is_bus_master() const;
    bool has_msix_on() const;
    bool wants_function_reset() const;

private:
    template <typename Register>
    void define(size_t offset, Register value, Register writable = 0);
    uint16_t word(size_t offset) const;

    std::array<std::byte, size> bytes_{};
    std::array<std::byte, size> writable_{};
};

}  // namespace vnpu::vfio_user
