// SPDX-License-Identifier: MIT
// An address space, and the memory that is bound into it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include <vnpu/hw/fault.h>
#include <vnpu/hw/page_table.h>

#include "hal/queue.h"

namespace vnpu::hal {

enum class Placement { vram, system };
enum class Access { read, read_write, read_execute };

// Whole pages. Unbind a buffer before destroying it.
class Buffer {
public:
    virtual ~Buffer() = default;

    virtual uint64_t size() const = 0;

    // Maps it for the CPU until it is destroyed; call once at most. The address suits bind(), and
    // the page after the buffer belongs to nothing else.
    virtual std::byte* map() = 0;

    virtual void set_label(const char* label) = 0;

    // A dma-buf, if the buffer was created shareable.
    virtual posix::UniqueFd export_dma_buf() = 0;
};

// Thread-safe. Its buffers, queues and timelines keep it alive. Addresses and sizes are multiples
// of VNPU_PAGE_SIZE.
class Context {
public:
    virtual ~Context() = default;

    // Zeroed.
    virtual std::unique_ptr<Buffer> create_buffer(Placement placement, uint64_t size,
                                                  bool shareable) = 0;
    virtual std::unique_ptr<Buffer> pin_memory(uint64_t pointer, uint64_t size, Access access) = 0;
    virtual std::unique_ptr<Buffer> import_dma_buf(int fd, Access access) = 0;

    // The range must be unbound.
    virtual void bind(uint64_t address, Buffer& buffer, uint64_t offset, uint64_t size,
                      Access access) = 0;

    // Returns once the device cannot reach the range. Running work that uses it faults.
    virtual void unbind(uint64_t address, uint64_t size) noexcept = 0;

    // Throws if the driver would not let a job run for so long.
    virtual void check_time_limit(uint64_t time_limit_ns) = 0;

    // With a time limit of 0 the driver's apply, which by default end only a job that hangs.
    virtual std::shared_ptr<Queue> create_queue(Priority priority, uint64_t time_limit_ns) = 0;

    // A sync_file as point 1 of a timeline. Like the next call, it needs DeviceInfo::has_fences.
    virtual std::shared_ptr<Timeline> import_fence(int fd) = 0;
    virtual posix::UniqueFd export_completed_fence() = 0;

    // What ended the context, once one of its queues has failed.
    virtual std::optional<vnpu_fault> fault() = 0;

    virtual uint64_t driver_calls() const = 0;
};

}  // namespace vnpu::hal
