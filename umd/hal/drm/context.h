// SPDX-License-Identifier: MIT
#pragma once

#include <map>
#include <mutex>

#include "hal/context.h"
#include "hal/drm/file.h"

namespace vnpu::hal::drm {

// Each context is a client of its own, so closing its file releases all that it holds.
class DrmContext final : public Context, public std::enable_shared_from_this<DrmContext> {
public:
    explicit DrmContext(const std::string& node);
    ~DrmContext() override;

    std::unique_ptr<Buffer> create_buffer(Placement placement, uint64_t size,
                                          bool shareable) override;
    std::unique_ptr<Buffer> pin_memory(uint64_t pointer, uint64_t size, Access access) override;
    std::unique_ptr<Buffer> import_dma_buf(int fd, Access access) override;
    void bind(uint64_t address, Buffer& buffer, uint64_t offset, uint64_t size,
              Access access) override;
    void unbind(uint64_t address, uint64_t size) noexcept override;
    void check_time_limit(uint64_t time_limit_ns) override;
    std::shared_ptr<Queue> create_queue(Priority priority, uint64_t time_limit_ns) override;
    std::shared_ptr<Timeline> import_fence(int fd) override;
    posix::UniqueFd export_completed_fence() override;
    std::optional<vnpu_fault> fault() override;
    uint64_t driver_calls() const override { return file_.calls(); }

    File& file() { return file_; }
    uint32_t vm() const { return vm_; }

    void close_buffer(uint32_t handle) noexcept;

    // A queue's status page can tell of a fault before the driver has seen it.
    void note_fault(const vnpu_fault& fault);

private:
    int apply(const drm_vnpu_bind_op& op) noexcept;

    File file_;
    uint32_t vm_ = 0;

    std::mutex mutex_;
    // Importing a buffer that the client already has gives the same handle again.
    std::map<uint32_t, uint32_t> shared_handles_;  // handle -> buffers
    std::optional<vnpu_fault> noted_fault_;
};

}  // namespace vnpu::hal::drm
