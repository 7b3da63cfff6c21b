// SPDX-License-Identifier: MIT
// A client that is ready to run jobs: it has an address space, a queue and the test kernels.
//
//     Context context;
//     const Buffer out = context.allocate(page);
//     CHECK(context.run(Commands().write(out.address, 42)) == 0);
//     CHECK(out.at() == 42);
#pragma once

#include <cstdint>
#include <vector>

#include <vnpu/hw/firmware.h>

#include "ioctl/support/client.h"
#include "ioctl/support/kernel_types.h"
#include "ioctl/support/launch.h"

namespace vnpu::ioctl_test {

// A Context never maps this address, nor any in the terabyte after it.
constexpr uint64_t spare_address = 0x7000'0000'0000;

// Mapped for both the CPU and the device. Its handle and device mapping last as long as the client.
struct Buffer : Mapping {
    uint32_t handle;
    uint64_t address;
};

// Holds a job on the tiles until the test lets it go. One that is never opened is a hang.
class Gate {
public:
    explicit Gate(Buffer buffer) : buffer_(std::move(buffer)) {}

    uint64_t address() const { return buffer_.address; }
    // With as many blocks as tiles, it occupies all of them.
    Commands commands(uint32_t blocks = 1) const;

    // Whether the kernel is seen to run between now and the end of patience.
    bool is_running() const;
    uint64_t laps() const { return state().laps; }
    void open() const { state().open = 1; }
    // How many blocks have come through with their state intact.
    uint64_t passed() const { return state().passed; }

private:
    volatile GateState& state() const { return buffer_.at<GateState>(); }

    Buffer buffer_;
};

struct Job {
    uint32_t queue;
    uint64_t number;
};

struct JobOptions {
    uint32_t queue = 0;  // 0 is the context's own
    Duration time_limit{};
    std::vector<drm_vnpu_sync> waits;
    std::vector<drm_vnpu_sync> signals;
};

class Context : public Client {
public:
    explicit Context(const Device& device = Device::first());

    uint32_t vm() const { return vm_; }
    uint32_t queue() const { return queue_.queue_id; }
    uint32_t create_queue(uint32_t priority = DRM_VNPU_PRIORITY_NORMAL) const;
    // The status page of queue().
    Mapping map_status() const;

    void bind(const drm_vnpu_bind_op& op) const;
    // Maps at a fresh address, aligned for large pages and followed by a hole.
    uint64_t bind(uint32_t handle, uint64_t size, uint32_t flags = 0);
    Buffer allocate(uint64_t size, uint32_t placement = in_system);
    Gate gate() { return Gate(allocate(page)); }

    // Puts the commands in device memory, and returns the arguments that would submit them.
    drm_vnpu_submit prepare(const Commands& commands);
    Job submit(const Commands& commands, const JobOptions& options = {});
    // The same, but returns the job's fence as a sync_file.
    Fd submit_for_fence(const Commands& commands, JobOptions options = {});
    // Submits the gate's job, and returns once it runs.
    Job start(const Gate& gate, const JobOptions& options = {});

    // Both return the error of the job's fence, and throw if it does not signal.
    Errno wait(const Job& job) const;
    Errno run(const Commands& commands, const JobOptions& options = {});
    bool is_done(const Job& job) const;

    // What a tile reads at `address`. Throws if that faults.
    uint64_t peek(uint64_t address);
    // Runs commands that must fault, and returns the record.
    vnpu_fault fault_of(const Commands& commands);
    // Why the address space is banned, if it is.
    vnpu_fault fault() const;
    bool is_banned() const;

    // Takes a fresh result through tiles, VRAM, the copy engine and system memory, and checks it.
    bool computes_correctly();

private:
    void load_kernels();

    uint32_t vm_;
    drm_vnpu_queue_create queue_;
    uint64_t next_address_ = 0x20'0000'0000;
    Buffer commands_;
    uint64_t commands_used_ = 0;
    Buffer results_;
    uint64_t workspace_address_;
    uint64_t seed_ = 0;
};

}  // namespace vnpu::ioctl_test
