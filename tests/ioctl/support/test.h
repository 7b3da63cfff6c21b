// SPDX-License-Identifier: MIT
// The one header that a test file needs.
#pragma once

#include <cerrno>
#include <optional>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "ioctl/support/context.h"
#include "ioctl/support/kernel_log.h"
#include "ioctl/support/process.h"

// A test case with `device` and `log` in scope, and DriverTest's checks after it.
#define DRIVER_TEST(name, tags) TEST_CASE_METHOD(DriverTest, name, tags)

namespace vnpu::ioctl_test {

// Unlike empty(), comparing with this shows the text when a check fails.
inline const std::string nothing;

// Checks after each test that its VRAM and pinned pages are free again, that a new client computes
// a correct result, and that the kernel has reported nothing.
class DriverTest {
public:
    DriverTest();
    DriverTest(const DriverTest&) = delete;
    ~DriverTest();

protected:
    // Skips the test if the VM has only one.
    static const Device& second_device();

    const Device& device = Device::first();
    KernelLog log;

private:
    // On a slow machine, a job may wait at its gate for longer than the default allows.
    std::optional<Setting> hang_limit_;
    uint64_t vram_before_;
    int64_t pinned_before_;
};

// Pages that the whole system has pinned for devices.
int64_t pinned_pages();

}  // namespace vnpu::ioctl_test
