// SPDX-License-Identifier: MIT
// The memory that a context's user has pointers to.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <vnpu/runtime/memory.h>

#include "runtime/memory/allocation.h"

namespace vnpu::runtime {

// Which call ends a region.
enum class Origin { allocated, registered, pool, command_list, module };

struct Region {
    uint64_t base;
    uint64_t size;
    vnpu_memory_kind kind;
    Origin origin;
    uint32_t flags = 0;
    uint64_t writable_base = 0;  // where copies write it; 0 if they cannot
    std::shared_ptr<Allocation> allocation;
    std::string label;

    bool cpu_accessible() const {
        return kind != VNPU_MEMORY_DEVICE && kind != VNPU_MEMORY_CONSTANT;
    }
};

// Thread-safe. Nothing here waits for the device: that is for the caller, before it removes.
class Memory {
public:
    Memory(std::shared_ptr<hal::Context> context, uint64_t limit);

    uint64_t allocate(vnpu_memory_kind kind, uint64_t size, uint32_t flags);
    uint64_t import(int fd, uint32_t flags);

    // Unbound VRAM, charged to the limit for as long as it lives.
    std::shared_ptr<Allocation> allocate_vram(uint64_t size, bool shareable = false);

    // Regions must not overlap.
    void add(Region region);

    // The region that starts at `base`. Throws if there is none.
    Region at(uint64_t base);
    void remove(uint64_t base);

    std::optional<Region> containing(uint64_t address);
    bool overlaps(uint64_t address, uint64_t size);
    void set_label(uint64_t address, const char* label);

    // The region that contains the address, or else the one closest to it.
    std::optional<Region> nearest(uint64_t address);

    // The address by which the device reads or writes a range, or nothing if the range is ordinary
    // memory. Throws if it is neither, calling it `what`.
    std::optional<uint64_t> translate(const void* pointer, uint64_t size, bool write,
                                      const char* what);

    // The same, for when ordinary memory will not do.
    uint64_t device_address(const void* pointer, uint64_t size, bool write, const char* what);

    uint64_t used() const { return budget_->used; }
    uint64_t peak() const { return budget_->peak; }

private:
    struct Budget {
        std::atomic<uint64_t> used = 0;
        std::atomic<uint64_t> peak = 0;
    };
    struct Charge;

    Region* find_locked(uint64_t address);

    const std::shared_ptr<hal::Context> context_;
    const uint64_t limit_;
    const std::shared_ptr<Budget> budget_ = std::make_shared<Budget>();

    std::mutex mutex_;
    std::map<uint64_t, Region> regions_;
};

// Throws for a size that no device could hold, so that rounding it up cannot wrap.
void check_allocation_size(uint64_t size);

}  // namespace vnpu::runtime
