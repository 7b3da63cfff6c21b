// SPDX-License-Identifier: MIT
#include "hal/drm/sysfs.h"

#include <fcntl.h>
#include <glob.h>

#include <cstdlib>
#include <cstring>

#include <fmt/core.h>

#include <vnpu/hw/registers.h>

#include "support/posix/unique_fd.h"
#include "uapi/drm/vnpu_accel.h"

namespace vnpu::hal::drm {
namespace {

// The last components of the paths that match, sorted.
std::vector<std::string> matching_names(const std::string& pattern) {
    glob_t found{};
    std::vector<std::string> names;
    if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; ++i) {
            names.emplace_back(std::strrchr(found.gl_pathv[i], '/') + 1);
        }
    }
    globfree(&found);
    return names;
}

unsigned long read_pci_id(const std::string& pci_address, const char* entry) {
    const posix::UniqueFd file(open(sysfs_path(pci_address, entry).c_str(), O_RDONLY | O_CLOEXEC));
    char text[16] = {};
    return file && read(file.get(), text, sizeof text - 1) > 0 ? std::strtoul(text, nullptr, 16)
                                                               : 0;
}

}  // namespace

std::string sysfs_path(const std::string& pci_address, const char* entry) {
    return fmt::format("/sys/bus/pci/devices/{}/{}", pci_address, entry);
}

std::vector<std::string> present_devices() {
    std::vector<std::string> addresses = matching_names("/sys/bus/pci/devices/*");
    std::erase_if(addresses, [](const std::string& address) {
        return read_pci_id(address, "vendor") != VNPU_PCI_VENDOR_ID ||
               read_pci_id(address, "device") != VNPU_PCI_DEVICE_ID;
    });
    return addresses;
}

std::vector<std::string> bound_devices() {
    return matching_names("/sys/bus/pci/drivers/" DRM_VNPU_DRIVER_NAME "/*:*");
}

bool is_module_loaded() {
    return access("/sys/module/" DRM_VNPU_DRIVER_NAME, F_OK) == 0;
}

std::optional<std::string> find_node(const std::string& pci_address) {
    const std::vector<std::string> nodes = matching_names(sysfs_path(pci_address, "accel/accel*"));
    return nodes.empty() ? std::nullopt : std::optional("/dev/accel/" + nodes.front());
}

}  // namespace vnpu::hal::drm
