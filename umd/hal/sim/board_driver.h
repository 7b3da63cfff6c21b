// SPDX-License-Identifier: MIT
// The least that a driver does for a Board: VRAM, page tables, firmware and queues. Failures throw
// std::runtime_error, and exhausted VRAM std::bad_alloc. Every method is thread-safe. Objects are
// destroyed before what they were made from.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <vnpu/hw/firmware.h>
#include <vnpu/hw/page_table.h>

#include "hal/sim/board.h"

namespace vnpu::sim {

// First-fit allocation of numbers in [first, first + count).
class RangeAllocator {
public:
    RangeAllocator(uint64_t first, uint64_t count) : free_{{first, count}} {}

    // Throws std::bad_alloc.
    uint64_t allocate(uint64_t count, uint64_t alignment = 1);
    uint64_t allocate_from_top(uint64_t count);
    void release(uint64_t first, uint64_t count);

private:
    std::mutex mutex_;
    std::map<uint64_t, uint64_t> free_;  // first -> count
};

class Driver;

// Zeroed, contiguous VRAM, in whole pages.
class VramBuffer {
public:
    VramBuffer(Driver& driver, uint64_t size);
    ~VramBuffer();
    VramBuffer(const VramBuffer&) = delete;
    VramBuffer& operator=(const VramBuffer&) = delete;

    uint64_t offset() const { return offset_; }
    uint64_t size() const { return size_; }
    std::byte* data() const;

private:
    Driver& driver_;
    uint64_t size_;
    uint64_t offset_;
};

class AddressSpace {
public:
    explicit AddressSpace(Driver& driver);
    ~AddressSpace();

    uint32_t number() const { return number_; }

    // `target` is an offset in VRAM or, with VNPU_PTE_SYSTEM among the VNPU_PTE_* `flags`, a
    // pointer. Everything is page-aligned.
    void map(uint64_t address, uint64_t target, uint64_t size, uint64_t flags);

    // Returns once the device has let go of the range.
    void unmap(uint64_t address, uint64_t size);

    // Points the MMU at the tables, which a reset undoes.
    void install();

private:
    uint64_t* leaf_entry(uint64_t address);

    Driver& driver_;
    uint32_t number_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<VramBuffer>> tables_;  // the root first
};

class Queue {
public:
    static constexpr uint32_t ring_entries = 128;

    Queue(Driver& driver, const AddressSpace& space, uint32_t priority = VNPU_FW_PRIORITY_NORMAL);
    ~Queue();  // drops unfinished jobs

    uint32_t number() const { return number_; }

    // Returns the job's number. Waits while the ring is full. The limit is as in a vnpu_fw_job.
    uint64_t submit(uint64_t commands, uint64_t size, uint64_t time_limit_ns = 0);

    // The live page. Read its counters with acquire loads; Board::wait() sees them change.
    const vnpu_queue_status& status() const;
    uint64_t completed() const;

    // Sends VNPU_FW_KILL_QUEUE, VNPU_FW_SUSPEND_QUEUE or VNPU_FW_DESTROY_QUEUE.
    uint32_t request(uint32_t type);

    // Tells the firmware of the queue, with VNPU_FW_QUEUE_* flags: again after a reset or suspend.
    void create(uint32_t flags);

private:
    Driver& driver_;
    VramBuffer memory_;  // the status page, the ring, then the save area
    uint32_t space_;
    uint32_t priority_;
    uint32_t number_;
    std::mutex mutex_;
    uint64_t submitted_ = 0;
};

class Driver {
public:
    // Boots the firmware of this build, which is linked in.
    explicit Driver(Board& board);
    ~Driver();

    // Boots it again, after a reset. It is told that its arguments have this size.
    void boot(uint32_t arguments_size = sizeof(vnpu_fw_boot_arguments));

    // Sends a request that starts with a vnpu_fw_message, and returns the reply.
    vnpu_fw_message request(std::span<const std::byte> message);

    std::string firmware_log() const;

private:
    friend class VramBuffer;
    friend class AddressSpace;
    friend class Queue;

    // Makes `buffer` visible to the firmware, and returns its address there.
    uint64_t share(const VramBuffer& buffer);

    Board& board_;
    RangeAllocator vram_;
    RangeAllocator spaces_{0, VNPU_SPACE_COUNT};
    RangeAllocator queues_{0, VNPU_QUEUE_COUNT};
    std::mutex mailbox_mutex_;
    AddressSpace firmware_space_;
    VramBuffer boot_memory_;  // arguments, the log, then the payload
};

}  // namespace vnpu::sim
