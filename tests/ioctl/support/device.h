// SPDX-License-Identifier: MIT
// What root can do to a device and its driver through sysfs and debugfs.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ioctl/support/posix.h"

namespace vnpu::ioctl_test {

// Known by its PCI address, which outlasts unbinding and removal.
class Device {
public:
    // In the order of their addresses.
    static const std::vector<Device>& all();
    static const Device& first();

    const std::string& address() const { return address_; }
    std::string sysfs(const std::string& name) const;
    std::string debugfs(const std::string& name) const;
    std::string hwmon(const std::string& name) const;
    // /dev/accel/accelN
    std::string node() const;

    // A kind from vnpu/hw/injection.h.
    void inject(const std::string& kind, uint64_t argument = 0) const;
    // The driver's whole recovery, as after a firmware crash. Returns when it is done.
    void reset() const;

    bool is_bound() const;
    void unbind() const;
    Errno attempt_bind() const;
    void bind() const;

    // Takes the device off its bus, and finds it again after resetting its link.
    void remove() const;
    void restore() const;

    bool is_asleep() const;
    // Whether it has the capability for Advanced Error Reporting.
    bool has_aer() const;

private:
    explicit Device(const std::string& directory);

    std::string address_;
    std::string port_;  // the sysfs directory of the bridge above
};

// Lets the device fall asleep as soon as it is idle.
class Autosuspend {
public:
    Autosuspend();

private:
    Setting delay_;
};

std::string module_parameter(const std::string& name);
Errno attempt_unload_module();
// Waits for the references that closed files still hold.
void unload_module();
void load_module(const std::string& parameters = "");

}  // namespace vnpu::ioctl_test
