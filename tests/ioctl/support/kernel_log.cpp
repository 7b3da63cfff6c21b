// SPDX-License-Identifier: MIT
#include "ioctl/support/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <sstream>

namespace vnpu::ioctl_test {

KernelLog::KernelLog() : file_("/dev/kmsg", O_RDONLY | O_NONBLOCK) {
    lseek(file_.get(), 0, SEEK_END);
}

const std::string& KernelLog::text() {
    char record[2 * page];
    for (;;) {
        const ssize_t size = read(file_.get(), record, sizeof(record) - 1);
        // EPIPE: the ring has overwritten some records.
        if (size < 0 && errno != EPIPE) {
            return text_;
        }
        if (size > 0) {
            record[size] = '\0';
            text_ += std::strchr(record, ';') + 1;
        }
    }
}

std::string KernelLog::reports() {
    std::istringstream lines(text());
    std::string found;
    for (std::string line; std::getline(lines, line);) {
        for (const char* mark : {"WARNING:", "BUG:", "Oops", "UBSAN:", "INFO: task",
                                 "DMA-API:", "DMAR: [DMA", "usage count underflow"}) {
            if (contains(line, mark)) {
                found += line + "\n";
                break;
            }
        }
    }
    return found;
}

}  // namespace vnpu::ioctl_test
