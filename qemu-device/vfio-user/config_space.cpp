// SPDX-License-Identifier: MIT
#include "vfio-user/config_space.h"

#include <algorithm>
#include <cstring>

#include <vnpu/hw/registers.h>

namespace vnpu::vfio_user {
namespace {

constexpr size_t power_capability = 0x40;
constexpr size_t msix_capability = 0x48;
constexpr size_t express_capability = 0x80;

constexpr uint16_t capability_header(uint8_t id, size_t next) {
    return next << 8 | id;
}

constexpr size_t bar_register(size_t number) {
    return PCI_BASE_ADDRESS_0 + number * sizeof(uint32_t);
}

}  // namespace

template <typename Register>
void ConfigSpace::define(size_t offset, Register value, Register writable) {
    std::memcpy(&bytes_[offset], &value, sizeof value);
    std::memcpy(&writable_[offset], &writable, sizeof writable);
}

ConfigSpace::ConfigSpace(uint64_t vram_bar_size) {
    constexpr uint32_t identity = VNPU_PCI_DEVICE_ID << 16 | VNPU_PCI_VENDOR_ID;
    define<uint32_t>(PCI_VENDOR_ID, identity);
    define<uint32_t>(PCI_SUBSYSTEM_VENDOR_ID, identity);
    define<uint16_t>(PCI_CLASS_DEVICE, VNPU_PCI_CLASS);
    define<uint16_t>(
        PCI_COMMAND, 0,
        PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_SERR | PCI_COMMAND_INTX_DISABLE);
    define<uint16_t>(PCI_STATUS, PCI_STATUS_CAP_LIST);
    define<uint8_t>(PCI_CACHE_LINE_SIZE, 0, UINT8_MAX);
    define<uint8_t>(PCI_INTERRUPT_LINE, 0, UINT8_MAX);
    define<uint8_t>(PCI_CAPABILITY_LIST, power_capability);

    define<uint32_t>(bar_register(VNPU_BAR_REGISTERS), 0, -uint32_t{VNPU_REGISTERS_SIZE});
    define<uint64_t>(bar_register(VNPU_BAR_VRAM),
                     PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH, -vram_bar_size);
    define<uint32_t>(bar_register(VNPU_BAR_MSIX), 0, -uint32_t{msix_bar_size});

    constexpr uint16_t power_version_1_2 = 3;
    define<uint16_t>(power_capability, capability_header(PCI_CAP_ID_PM, msix_capability));
    define<uint16_t>(power_capability + PCI_PM_PMC, power_version_1_2);
    define<uint16_t>(power_capability + PCI_PM_CTRL, 0, PCI_PM_CTRL_STATE_MASK);

    define<uint16_t>(msix_capability, capability_header(PCI_CAP_ID_MSIX, express_capability));
    define<uint16_t>(msix_capability + PCI_MSIX_FLAGS, VNPU_INTERRUPT_COUNT - 1,
                     PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
    define<uint32_t>(msix_capability + PCI_MSIX_TABLE, VNPU_BAR_MSIX);
    define<uint32_t>(msix_capability + PCI_MSIX_PBA, msix_bar_size / 2 | VNPU_BAR_MSIX);

    constexpr uint16_t endpoint_version_2 = PCI_EXP_TYPE_ENDPOINT << 4 | 2;
    constexpr uint16_t link = 16 << PCI_EXP_LNKSTA_NLW_SHIFT | PCI_EXP_LNKSTA_CLS_16_0GB;
    define<uint16_t>(express_capability, capability_header(PCI_CAP_ID_EXP, 0));
    define<uint16_t>(express_capability + PCI_EXP_FLAGS, endpoint_version_2);
    define<uint32_t>(express_capability + PCI_EXP_DEVCAP, PCI_EXP_DEVCAP_FLR | PCI_EXP_DEVCAP_RBER);
    define<uint16_t>(express_capability + PCI_EXP_DEVCTL, 0, UINT16_MAX);
    define<uint32_t>(express_capability + PCI_EXP_LNKCAP, link);
    define<uint16_t>(express_capability + PCI_EXP_LNKSTA, link);
    define<uint32_t>(express_capability + PCI_EXP_LNKCAP2,
                     PCI_EXP_LNKCAP2_SLS_2_5GB | PCI_EXP_LNKCAP2_SLS_5_0GB |
                         PCI_EXP_LNKCAP2_SLS_8_0GB | PCI_EXP_LNKCAP2_SLS_16_0GB);
}

void ConfigSpace::read(uint64_t offset, std::span<std::byte> data) const {
    std::copy_n(&bytes_[offset], data.size(), data.begin());
}

void ConfigSpace::write(uint64_t offset, std::span<const std::byte> data) {
    const uint16_t power_state = word(power_capability + PCI_PM_CTRL);
    for (const std::byte value : data) {
        bytes_[offset] = (bytes_[offset] & ~writable_[offset]) | (value & writable_[offset]);
        ++offset;
    }
    // D1 and D2 are not offered, so a write of either is ignored.
    if (word(power_capability + PCI_PM_CTRL) != 0 && !is_in_d3()) {
        define<uint16_t>(power_capability + PCI_PM_CTRL, power_state, PCI_PM_CTRL_STATE_MASK);
    }
}

uint16_t ConfigSpace::word(size_t offset) const {
    uint16_t value = 0;
    std::memcpy(&value, &bytes_[offset], sizeof value);
    return value;
}

bool ConfigSpace::is_in_d3() const {
    return word(power_capability + PCI_PM_CTRL) == PCI_PM_CTRL_STATE_MASK;
}

bool ConfigSpace::decodes_memory() const {
    return (word(PCI_COMMAND) & PCI_COMMAND_MEMORY) != 0 && !is_in_d3();
}

bool ConfigSpace::is_bus_master() const {
    return (word(PCI_COMMAND) & PCI_COMMAND_MASTER) != 0;
}

bool ConfigSpace::has_msix_on() const {
    return (word(msix_capability + PCI_MSIX_FLAGS) & PCI_MSIX_FLAGS_ENABLE) != 0;
}

bool ConfigSpace::wants_function_reset() const {
    return (word(express_capability + PCI_EXP_DEVCTL) & PCI_EXP_DEVCTL_BCR_FLR) != 0;
}

}  // namespace vnpu::vfio_user
