// SPDX-License-Identifier: MIT
#pragma once

#include <string>

#include <vnpu/runtime/context.hpp>

namespace vnpu::tools {

inline Device find_device(const std::string& pci_address) {
    for (uint32_t index = 0; index < Device::count(); ++index) {
        if (Device::at(index).properties().pci_address == pci_address) {
            return Device::at(index);
        }
    }
    throw Error(VNPU_ERROR_NO_DEVICE, pci_address + " is hidden from this program");
}

}  // namespace vnpu::tools
