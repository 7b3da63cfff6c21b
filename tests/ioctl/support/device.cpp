// SPDX-License-Identifier: MIT
#include "ioctl/support/device.h"

#include <fcntl.h>
#include <linux/pci_regs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include <climits>

#include <vnpu/hw/registers.h>

namespace vnpu::ioctl_test {
namespace {

constexpr const char* driver_directory = "/sys/bus/pci/drivers/vnpu/";

std::string last_component(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

std::string only_match(const std::string& pattern) {
    const std::vector<std::string> paths = paths_matching(pattern);
    expect(paths.size() == 1, "one " + pattern + "; is the driver bound?");
    return paths[0];
}

bool is_vnpu(const std::string& directory) {
    return std::stoul(read_file(directory + "/vendor"), nullptr, 0) == VNPU_PCI_VENDOR_ID &&
           std::stoul(read_file(directory + "/device"), nullptr, 0) == VNPU_PCI_DEVICE_ID;
}

void reset_secondary_bus(const std::string& bridge) {
    const Fd config(bridge + "/config", O_RDWR);
    uint16_t control = 0;
    expect_success(Errno::of(pread(config.get(), &control, sizeof(control), PCI_BRIDGE_CONTROL)),
                   "reading the bridge's control register");
    for (const uint16_t value : {uint16_t(control | PCI_BRIDGE_CTL_BUS_RESET), control}) {
        expect_success(Errno::of(pwrite(config.get(), &value, sizeof(value), PCI_BRIDGE_CONTROL)),
                       "resetting the link");
    }
}

}  // namespace

Device::Device(const std::string& directory) : address_(last_component(directory)) {
    char port[PATH_MAX];
    expect(realpath((directory + "/..").c_str(), port) != nullptr, "a bridge above " + address_);
    port_ = port;
}

const std::vector<Device>& Device::all() {
    static const std::vector<Device> devices = [] {
        std::vector<Device> found;
        for (const std::string& directory : paths_matching("/sys/bus/pci/devices/*")) {
            if (is_vnpu(directory)) {
                found.push_back(Device(directory));
            }
        }
        return found;
    }();
    return devices;
}

const Device& Device::first() {
    expect(!all().empty(), "a vnpu device: run this program under scripts/vnpu-vm");
    return all().front();
}

std::string Device::sysfs(const std::string& name) const {
    return "/sys/bus/pci/devices/" + address_ + "/" + name;
}

std::string Device::debugfs(const std::string& name) const {
    return "/sys/kernel/debug/accel/" + address_ + "/" + name;
}

std::string Device::hwmon(const std::string& name) const {
    return only_match(sysfs("hwmon/hwmon*")) + "/" + name;
}

std::string Device::node() const {
    return "/dev/accel/" + last_component(only_match(sysfs("accel/accel*")));
}

void Device::inject(const std::string& kind, uint64_t argument) const {
    write_file(debugfs("inject"), kind + " " + std::to_string(argument));
}

void Device::reset() const {
    write_file(debugfs("reset"), "1");
}

bool Device::is_bound() const {
    return exists(sysfs("driver"));
}

void Device::unbind() const {
    write_file(sysfs("driver/unbind"), address_);
}

Errno Device::attempt_bind() const {
    return attempt_write(std::string(driver_directory) + "bind", address_);
}

void Device::bind() const {
    expect_success(attempt_bind(), "binding " + address_);
}

void Device::remove() const {
    write_file(sysfs("remove"), "1");
}

void Device::restore() const {
    reset_secondary_bus(port_);
    write_file(port_ + "/rescan", "1");
    expect(eventually([&] { return !paths_matching(sysfs("accel/accel*")).empty(); }),
           "the device to come back");
}

bool Device::is_asleep() const {
    return read_file(sysfs("power/runtime_status")) == "suspended\n";
}

bool Device::has_aer() const {
    const Fd config(sysfs("config"), O_RDONLY);
    uint32_t first_extended = 0;
    expect_success(
        Errno::of(pread(config.get(), &first_extended, sizeof(first_extended), PCI_CFG_SPACE_SIZE)),
        "reading the configuration space");
    return PCI_EXT_CAP_ID(first_extended) == PCI_EXT_CAP_ID_ERR;
}

Autosuspend::Autosuspend() : delay_(Device::first().sysfs("power/autosuspend_delay_ms"), "0") {}

std::string module_parameter(const std::string& name) {
    return "/sys/module/vnpu/parameters/" + name;
}

Errno attempt_unload_module() {
    return Errno::of(syscall(SYS_delete_module, "vnpu", O_NONBLOCK));
}

void unload_module() {
    expect(eventually([] { return attempt_unload_module() != EWOULDBLOCK; }), "an unused module");
}

void load_module(const std::string& parameters) {
    // vnpu-vm leaves the module's path here. Starting modprobe would double the time.
    const std::string pointer = "/run/vnpu/driver";
    if (!exists(pointer)) {
        expect(std::system(("modprobe vnpu " + parameters).c_str()) == 0,
               "modprobe vnpu to succeed");
        return;
    }
    const std::string path = read_file(pointer);
    const Fd module(path.substr(0, path.find('\n')), O_RDONLY);
    const Errno error = Errno::of(syscall(SYS_finit_module, module.get(), parameters.c_str(), 0));
    expect_success(error, "loading the module");
}

}  // namespace vnpu::ioctl_test
