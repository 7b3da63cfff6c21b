// SPDX-License-Identifier: MIT
// Finding devices. libdrm does not list accel nodes, so this reads sysfs.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace vnpu::hal::drm {

std::string sysfs_path(const std::string& pci_address, const char* entry);

// PCI addresses in ascending order: of all vnpu devices, and of those that the driver has.
std::vector<std::string> present_devices();
std::vector<std::string> bound_devices();

bool is_module_loaded();

// Such as /dev/accel/accel0. It may have another number after the driver was bound again.
std::optional<std::string> find_node(const std::string& pci_address);

}  // namespace vnpu::hal::drm
