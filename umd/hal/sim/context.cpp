// SPDX-License-Identifier: MIT
// Contexts, buffers and queues on an in-process board.
#include "hal/sim/context.h"

#include <sys/mman.h>

#include <algorithm>

#include <fmt/core.h>

#include "hal/error.h"

namespace vnpu::sim {
namespace {

using hal::Error;
using hal::ErrorKind;

// As vnpu.ko does with its default parameters.
uint64_t firmware_time_limit(uint64_t requested_ns) {
    if (requested_ns == 0) {
        return VNPU_FW_HANG_LIMIT | uint64_t{VNPU_DEFAULT_HANG_LIMIT_MS} * 1'000'000;
    }
    return std::min<uint64_t>(requested_ns, ~VNPU_FW_HANG_LIMIT);
}

[[noreturn]] void refuse_sharing() {
    throw Error(ErrorKind::unsupported, "the sim back end cannot share memory or events");
}

// The board's driver throws std::bad_alloc for whatever it runs out of.
template <typename Function>
auto needing_vram(const char* what, Function&& function) {
    try {
        return function();
    } catch (const std::bad_alloc&) {
        throw Error(ErrorKind::out_of_device_memory,
                    fmt::format("the device has no room for {}", what));
    }
}

// As it stands, a view of the caller's memory.
class SimBuffer : public hal::Buffer {
public:
    SimBuffer(std::byte* data, uint64_t size) : data_(data), size_(size) {}

    uint64_t size() const override { return size_; }
    std::byte* map() override { return data_; }
    void set_label(const char*) override {}
    posix::UniqueFd export_dma_buf() override { refuse_sharing(); }

    // For AddressSpace::map().
    virtual uint64_t target() const { return reinterpret_cast<uint64_t>(data_); }
    virtual uint64_t placement_flag() const { return VNPU_PTE_SYSTEM; }

private:
    std::byte* data_;
    uint64_t size_;
};

// This and the next class take one more page than asked, as the gap that map() promises.
class SystemBuffer final : public SimBuffer {
public:
    explicit SystemBuffer(uint64_t size) : SimBuffer(allocate(size + VNPU_PAGE_SIZE), size) {}
    ~SystemBuffer() override { munmap(SimBuffer::map(), SimBuffer::size() + VNPU_PAGE_SIZE); }

private:
    static std::byte* allocate(uint64_t size) {
        void* data =
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (data == MAP_FAILED) {
            throw Error(ErrorKind::out_of_host_memory, "out of host memory");
        }
        return static_cast<std::byte*>(data);
    }
};

class DeviceBuffer final : public SimBuffer {
public:
    DeviceBuffer(Machine& machine, uint64_t size)
        : DeviceBuffer(machine, std::make_unique<VramBuffer>(machine.driver, size + VNPU_PAGE_SIZE),
                       size) {}
    ~DeviceBuffer() override { machine_.buffer_bytes -= SimBuffer::size(); }

    uint64_t target() const override { return vram_->offset(); }
    uint64_t placement_flag() const override { return 0; }

private:
    DeviceBuffer(Machine& machine, std::unique_ptr<VramBuffer> vram, uint64_t size)
        : SimBuffer(vram->data(), size), machine_(machine), vram_(std::move(vram)) {
        machine_.buffer_bytes += size;
    }

    Machine& machine_;
    std::unique_ptr<VramBuffer> vram_;
};

class SimContext final : public hal::Context, public std::enable_shared_from_this<SimContext> {
public:
    explicit SimContext(Machine& machine) : machine_(machine), space_(machine.driver) {}

    std::unique_ptr<hal::Buffer> create_buffer(hal::Placement placement, uint64_t size,
                                               bool shareable) override {
        count_call();
        if (shareable) {
            refuse_sharing();
        }
        if (placement == hal::Placement::system) {
            return std::make_unique<SystemBuffer>(size);
        }
        return needing_vram("the buffer",
                            [&] { return std::make_unique<DeviceBuffer>(machine_, size); });
    }

    std::unique_ptr<hal::Buffer> pin_memory(uint64_t pointer, uint64_t size, hal::Access) override {
        count_call();
        auto* data = reinterpret_cast<std::byte*>(pointer);
        std::vector<unsigned char> resident(size / VNPU_PAGE_SIZE);
        if (mincore(data, size, resident.data()) != 0) {
            throw Error(ErrorKind::invalid_argument, "cannot pin memory that is not mapped");
        }
        return std::make_unique<SimBuffer>(data, size);
    }

    std::unique_ptr<hal::Buffer> import_dma_buf(int, hal::Access) override { refuse_sharing(); }
    std::shared_ptr<hal::Timeline> import_fence(int) override { refuse_sharing(); }
    posix::UniqueFd export_completed_fence() override { refuse_sharing(); }

    void bind(uint64_t address, hal::Buffer& buffer, uint64_t offset, uint64_t size,
              hal::Access access) override {
        count_call();
        const auto& memory = static_cast<SimBuffer&>(buffer);
        const uint64_t flags = VNPU_PTE_READ | memory.placement_flag() |
                               (access == hal::Access::read_write ? VNPU_PTE_WRITE : 0) |
                               (access == hal::Access::read_execute ? VNPU_PTE_EXECUTE : 0);
        try {
            needing_vram("page tables",
                         [&] { space_.map(address, memory.target() + offset, size, flags); });
        } catch (...) {
            space_.unmap(address, size);
            throw;
        }
    }

    void unbind(uint64_t address, uint64_t size) noexcept override {
        count_call();
        space_.unmap(address, size);
    }

    void check_time_limit(uint64_t) override {}

    std::shared_ptr<hal::Queue> create_queue(hal::Priority priority,
                                             uint64_t time_limit_ns) override;

    std::optional<vnpu_fault> fault() override {
        const std::lock_guard lock(mutex_);
        return fault_;
    }

    uint64_t driver_calls() const override { return calls_; }

    void count_call() { calls_.fetch_add(1, std::memory_order_relaxed); }

    void note_fault(const vnpu_fault& fault) {
        const std::lock_guard lock(mutex_);
        if (!fault_) {
            fault_ = fault;
        }
    }

    Machine& machine() const { return machine_; }
    const AddressSpace& space() const { return space_; }

private:
    Machine& machine_;
    AddressSpace space_;
    std::atomic<uint64_t> calls_{0};
    std::mutex mutex_;
    std::optional<vnpu_fault> fault_;
};

uint32_t firmware_priority(hal::Priority priority) {
    if (priority == hal::Priority::normal) {
        return VNPU_FW_PRIORITY_NORMAL;
    }
    return priority == hal::Priority::low ? VNPU_FW_PRIORITY_LOW : VNPU_FW_PRIORITY_HIGH;
}

class SimQueue final : public hal::Queue {
public:
    SimQueue(std::shared_ptr<SimContext> context, hal::Priority priority, uint64_t time_limit_ns)
        : context_(std::move(context)),
          queue_(context_->machine().driver, context_->space(), firmware_priority(priority)),
          time_limit_ns_(firmware_time_limit(time_limit_ns)) {}

    void submit(uint64_t address, uint64_t size, std::span<const hal::Fence> waits, bool) override {
        if (!waits.empty()) {
            refuse_sharing();
        }
        context_->count_call();
        queue_.submit(address, size, time_limit_ns_);
    }

    uint64_t completed() override { return queue_.completed(); }

    bool wait(uint64_t point, hal::Clock::time_point deadline) override {
        context_->count_call();
        return context_->machine().board.wait([&] { return completed() >= point; }, deadline);
    }

    uint64_t first_failed() override {
        const vnpu_queue_status& status = queue_.status();
        const uint64_t job = __atomic_load_n(&status.first_failed, __ATOMIC_ACQUIRE);
        if (job != 0) {
            context_->note_fault(status.fault);
        }
        return job;
    }

    posix::UniqueFd export_fence(uint64_t) override { refuse_sharing(); }

private:
    std::shared_ptr<SimContext> context_;
    sim::Queue queue_;
    uint64_t time_limit_ns_;
};

std::shared_ptr<hal::Queue> SimContext::create_queue(hal::Priority priority,
                                                     uint64_t time_limit_ns) {
    count_call();
    return needing_vram("another queue", [&] {
        return std::make_shared<SimQueue>(shared_from_this(), priority, time_limit_ns);
    });
}

}  // namespace

std::shared_ptr<hal::Context> create_context(Machine& machine) {
    return needing_vram("another context", [&] { return std::make_shared<SimContext>(machine); });
}

}  // namespace vnpu::sim
