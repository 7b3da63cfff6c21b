// SPDX-License-Identifier: MIT
// A device in this process with its firmware running, and contexts to give it work.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include <vnpu/hw/injection.h>

#include "hal/sim/board_driver.h"
#include "support/commands.h"

namespace vnpu::test {

constexpr uint64_t read_write = VNPU_PTE_READ | VNPU_PTE_WRITE;

// No context maps anything here.
constexpr uint64_t unmapped_address = 0x7000'0000'0000;

struct Rig {
    explicit Rig(const sim::BoardConfig& config = {}) : board(config), driver(board) {}

    bool inject(vnpu_injection kind, uint64_t argument = 0);
    void set_paused(bool paused) {
        board.as_owner([paused](vnpu_device* device) { vnpu_device_set_paused(device, paused); });
    }
    void reset() { board.as_owner(vnpu_device_reset); }

    sim::Board board;
    sim::Driver driver;
};

// Polls, with a time-out that only a broken device reaches.
bool eventually(const std::function<bool()>& condition);

struct Buffer {
    uint64_t address;
    std::byte* data;

    uint64_t* words() const { return reinterpret_cast<uint64_t*>(data); }
    uint64_t word(size_t index = 0) const {
        return __atomic_load_n(&words()[index], __ATOMIC_ACQUIRE);
    }
    void set_word(size_t index, uint64_t value) const {
        __atomic_store_n(&words()[index], value, __ATOMIC_RELEASE);
    }
};

// An address space that holds the kernels of rig_kernels.cpp, and a queue.
class Context {
    Rig& rig_;
    std::deque<sim::VramBuffer> memory_;
    uint64_t next_address_ = 0x1'0000'0000;
    std::map<std::string, uint64_t> kernels_;

public:
    explicit Context(Rig& rig, uint32_t priority = VNPU_FW_PRIORITY_NORMAL);

    // Unmapped pages lie around each.
    Buffer allocate(uint64_t size, uint64_t flags = read_write);
    Buffer upload(std::span<const std::byte> bytes, uint64_t flags = VNPU_PTE_READ);

    // Pages of system memory, in an order that makes no two neighbours contiguous. Fill and read it
    // through the device.
    uint64_t allocate_scattered(uint64_t size);

    uint64_t kernel(const std::string& name) const { return kernels_.at(name); }

    // Each takes this context's queue unless it is given another of the same space.
    uint64_t submit(const Commands& commands, uint64_t time_limit_ns = 0, sim::Queue* on = nullptr);

    // The job's fault; its cause is VNPU_FAULT_NONE if it succeeded.
    vnpu_fault finish(uint64_t job, sim::Queue* on = nullptr);
    vnpu_fault run(const Commands& commands) { return finish(submit(commands)); }

    // Submits a job that keeps adding to `counter`, and returns once it has begun.
    uint64_t count_forever(const Buffer& counter);

    sim::AddressSpace space;
    sim::Queue queue;
};

// A dispatch of wait_at_gate, which runs until the test lets it go.
class GatedJob {
public:
    // Returns once a thread of it is running.
    explicit GatedJob(Context& context, uint32_t blocks = 1, uint32_t threads = 1,
                      uint64_t time_limit_ns = 0, sim::Queue* on = nullptr);

    // Opens the gate, and checks that the job succeeds with every thread's state intact.
    void release_and_check();

    uint64_t number;

private:
    Context& context_;
    sim::Queue* queue_;
    uint64_t threads_;
    Buffer gate_;
    Buffer out_;
};

// Checks that a new context computes a right result.
void check_device_works(Rig& rig);

}  // namespace vnpu::test
