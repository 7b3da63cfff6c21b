// SPDX-License-Identifier: MIT
#pragma once

#include <string>

#include "ioctl/support/posix.h"

namespace vnpu::ioctl_test {

// What the kernel logs from construction on.
class KernelLog {
public:
    KernelLog();

    const std::string& text();
    // The lines that start a warning, an oops, or a report of a sanitizer or the IOMMU.
    std::string reports();

private:
    Fd file_;
    std::string text_;
};

}  // namespace vnpu::ioctl_test
