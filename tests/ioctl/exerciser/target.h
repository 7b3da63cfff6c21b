// SPDX-License-Identifier: MIT
// An open file of the device, which all threads use, change and replace at once.
#pragma once

#include <atomic>
#include <vector>

#include "ioctl/exerciser/dice.h"
#include "ioctl/support/context.h"

namespace vnpu::ioctl_test {

// Where buffers come and go. Some of the programs work there.
constexpr uint64_t playground_address = spare_address;
constexpr uint64_t playground_size = 8 * mib;

// A read-write buffer of command streams, one at the start of each page.
constexpr uint64_t programs_address = spare_address + 4 * playground_size;

struct Program {
    Commands commands;
    unsigned weight;
};

// From harmless to endless. Those that fault ban their address space, and so are the rarer.
const std::vector<Program>& programs();

// A descriptor whose number stays while its file changes, so no thread hits a stranger's file.
class Slot {
public:
    int get() const { return descriptor_.get(); }
    void replace(int descriptor) const;

private:
    Fd descriptor_{"/dev/null", O_RDONLY};
};

struct Target {
    // Drops the file with all that is in it. The next starts with an address space that holds the
    // kernels and the programs, and a queue.
    void reopen(const Device& device);

    Slot file;
    RecentIds buffers;
    RecentIds spaces;
    RecentIds queues;
    RecentIds syncobjs;
    std::atomic<uint32_t> programs_buffer = 0;
};

}  // namespace vnpu::ioctl_test
