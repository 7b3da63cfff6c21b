// SPDX-License-Identifier: MIT
// Address spaces and buffers.
#include "hal/drm/context.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <string_view>

#include <fmt/core.h>

#include "hal/drm/queue.h"
#include "hal/drm/sync.h"

namespace vnpu::hal::drm {
namespace {

class DrmBuffer final : public Buffer {
public:
    DrmBuffer(std::shared_ptr<DrmContext> context, uint32_t handle, uint64_t size)
        : context_(std::move(context)), handle_(handle), size_(size) {}

    ~DrmBuffer() override {
        if (reservation_) {
            munmap(reservation_, reservation_size_);
        }
        context_->close_buffer(handle_);
    }

    uint32_t handle() const { return handle_; }
    uint64_t size() const override { return size_; }

    // An imported buffer is mapped by its exporter.
    void map_through(posix::UniqueFd dma_buf) { dma_buf_ = std::move(dma_buf); }

    std::byte* map() override {
        drm_vnpu_bo_mmap_offset request{.handle = handle_};
        if (!dma_buf_) {
            context_->file().ioctl(DRM_IOCTL_VNPU_BO_MMAP_OFFSET, &request, "map a buffer");
        }
        const posix::UniqueFd dma_buf = std::move(dma_buf_);
        const int fd = dma_buf ? dma_buf.get() : context_->file().fd();
        const bool writable = !dma_buf || (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
        void* data = mmap(reserve(), size_, writable ? PROT_READ | PROT_WRITE : PROT_READ,
                          MAP_SHARED | MAP_FIXED, fd, static_cast<off_t>(request.offset));
        if (data == MAP_FAILED) {
            fail(errno, "map a buffer");
        }
        return static_cast<std::byte*>(data);
    }

    void set_label(const char* label) override {
        drm_vnpu_bo_label request{.handle = handle_};
        std::string_view(label).copy(request.label, sizeof request.label - 1);
        context_->file().ioctl(DRM_IOCTL_VNPU_BO_LABEL, &request, "label a buffer");
    }

    posix::UniqueFd export_dma_buf() override {
        drm_prime_handle request{.handle = handle_, .flags = DRM_CLOEXEC | DRM_RDWR};
        context_->file().ioctl(DRM_IOCTL_PRIME_HANDLE_TO_FD, &request, "export a buffer");
        return posix::UniqueFd(request.fd);
    }

private:
    // Aligned so that the device can use large pages, and with an unused page at the end.
    void* reserve() {
        const uint64_t alignment =
            size_ >= VNPU_LARGE_PAGE_SIZE ? VNPU_LARGE_PAGE_SIZE : VNPU_PAGE_SIZE;
        reservation_size_ = size_ + alignment;
        void* start = mmap(nullptr, reservation_size_, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (start == MAP_FAILED) {
            fail(errno, "map a buffer");
        }
        reservation_ = start;
        return static_cast<std::byte*>(start) + -reinterpret_cast<uint64_t>(start) % alignment;
    }

    const std::shared_ptr<DrmContext> context_;
    const uint32_t handle_;
    const uint64_t size_;
    posix::UniqueFd dma_buf_;
    void* reservation_ = nullptr;
    uint64_t reservation_size_ = 0;
};

[[noreturn]] void fail_for_lack_of_memory(File& file, Placement placement, uint64_t size) {
    const auto memory = file.query<drm_vnpu_memory>(DRM_VNPU_QUERY_MEMORY);
    const uint64_t held = memory.client_vram + memory.client_system;
    if (memory.client_limit != 0 && held + size > memory.client_limit) {
        throw Error(ErrorKind::limit_exceeded,
                    fmt::format("cannot allocate {} bytes: the context holds {} of the {} that "
                                "the driver allows a client (client_memory_limit_mb)",
                                size, held, memory.client_limit));
    }
    if (placement == Placement::system) {
        fail(ENOMEM, fmt::format("allocate {} bytes of host memory", size));
    }
    throw Error(ErrorKind::out_of_device_memory,
                fmt::format("cannot allocate {} bytes: {} of the device's {} are free", size,
                            memory.vram_size - memory.vram_used, memory.vram_size));
}

}  // namespace

DrmContext::DrmContext(const std::string& node) : file_(node) {
    drm_vnpu_vm_create request{};
    file_.ioctl(DRM_IOCTL_VNPU_VM_CREATE, &request, "create an address space");
    vm_ = request.vm_id;
}

// Explicitly, because a forked child may be keeping the file open.
DrmContext::~DrmContext() {
    drm_vnpu_vm_destroy request{.vm_id = vm_};
    file_.try_ioctl(DRM_IOCTL_VNPU_VM_DESTROY, &request);
}

std::unique_ptr<Buffer> DrmContext::create_buffer(Placement placement, uint64_t size,
                                                  bool shareable) {
    drm_vnpu_bo_create request{
        .size = size,
        .placement =
            placement == Placement::vram ? DRM_VNPU_PLACEMENT_VRAM : DRM_VNPU_PLACEMENT_SYSTEM,
        .vm_id = shareable ? 0 : vm_,
    };
    const int code = file_.try_ioctl(DRM_IOCTL_VNPU_BO_CREATE, &request);
    if (code == ENOMEM) {
        fail_for_lack_of_memory(file_, placement, size);
    }
    if (code != 0) {
        fail(code, "allocate memory");
    }
    auto buffer = std::make_unique<DrmBuffer>(shared_from_this(), request.handle, size);
    if (shareable) {
        const std::lock_guard lock(mutex_);
        ++shared_handles_[request.handle];
    }
    return buffer;
}

std::unique_ptr<Buffer> DrmContext::pin_memory(uint64_t pointer, uint64_t size, Access access) {
    drm_vnpu_bo_userptr request{
        .address = pointer,
        .size = size,
        .flags = access == Access::read_write ? 0u : uint32_t{DRM_VNPU_BO_READ_ONLY},
    };
    const int code = file_.try_ioctl(DRM_IOCTL_VNPU_BO_USERPTR, &request);
    if (code == ENOMEM) {
        throw Error(ErrorKind::limit_exceeded,
                    fmt::format("cannot pin {} bytes: raise the limit on locked memory (ulimit "
                                "-l), or allocate host memory instead",
                                size));
    }
    if (code == EFAULT) {
        throw Error(ErrorKind::invalid_argument,
                    fmt::format("cannot pin the memory at {:#x}: it is unmapped, read-only, or a "
                                "shared mapping of a file or device",
                                pointer));
    }
    if (code != 0) {
        fail(code, "pin memory");
    }
    return std::make_unique<DrmBuffer>(shared_from_this(), request.handle, size);
}

std::unique_ptr<Buffer> DrmContext::import_dma_buf(int fd, Access access) {
    posix::UniqueFd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (!copy) {
        fail(errno, "import a dma-buf");
    }

    drm_prime_handle request{.fd = fd};
    {
        const std::lock_guard lock(mutex_);
        const int code = file_.try_ioctl(DRM_IOCTL_PRIME_FD_TO_HANDLE, &request);
        if (code == EOPNOTSUPP) {
            throw Error(ErrorKind::unsupported,
                        "cannot import another device's memory; share host memory instead");
        }
        if (code == EINVAL) {
            throw Error(ErrorKind::invalid_argument, "the descriptor is not a dma-buf");
        }
        if (code != 0) {
            fail(code, "import a dma-buf");
        }
        ++shared_handles_[request.handle];
    }
    auto buffer = std::make_unique<DrmBuffer>(shared_from_this(), request.handle,
                                              static_cast<uint64_t>(lseek(fd, 0, SEEK_END)));
    if (access == Access::read_write && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        throw Error(ErrorKind::permission_denied,
                    "the dma-buf is read-only; import it with VNPU_MEMORY_READ_ONLY");
    }
    buffer->map_through(std::move(copy));
    return buffer;
}

void DrmContext::close_buffer(uint32_t handle) noexcept {
    const std::lock_guard lock(mutex_);
    if (const auto shared = shared_handles_.find(handle); shared != shared_handles_.end()) {
        if (--shared->second != 0) {
            return;
        }
        shared_handles_.erase(shared);
    }
    drm_gem_close request{.handle = handle};
    file_.try_ioctl(DRM_IOCTL_GEM_CLOSE, &request);
}

int DrmContext::apply(const drm_vnpu_bind_op& op) noexcept {
    drm_vnpu_vm_bind request{.vm_id = vm_, .ops = {reinterpret_cast<uint64_t>(&op), 1, sizeof op}};
    return file_.try_ioctl(DRM_IOCTL_VNPU_VM_BIND, &request);
}

void DrmContext::bind(uint64_t address, Buffer& buffer, uint64_t offset, uint64_t size,
                      Access access) {
    uint32_t flags = 0;
    if (access != Access::read_write) {
        flags |= DRM_VNPU_BIND_READ_ONLY;
    }
    if (access == Access::read_execute) {
        flags |= DRM_VNPU_BIND_EXECUTE;
    }
    const int code = apply({.type = DRM_VNPU_BIND_MAP,
                            .flags = flags,
                            .handle = static_cast<DrmBuffer&>(buffer).handle(),
                            .offset = offset,
                            .address = address,
                            .size = size});
    if (code != 0) {
        fail(code, "add a mapping for the device");
    }
}

// Removing a whole mapping fails only when the device is gone.
void DrmContext::unbind(uint64_t address, uint64_t size) noexcept {
    apply({.type = DRM_VNPU_BIND_UNMAP, .address = address, .size = size});
}

void DrmContext::check_time_limit(uint64_t time_limit_ns) {
    const uint64_t most = file_.query<drm_vnpu_limits>(DRM_VNPU_QUERY_LIMITS).wall_time_limit_ns;
    if (most != 0 && time_limit_ns > most) {
        throw Error(ErrorKind::limit_exceeded,
                    fmt::format("a time limit of {} ms is more than the {} ms that the driver "
                                "allows a job (job_wall_limit_ms)",
                                static_cast<double>(time_limit_ns) / 1e6, most / 1'000'000));
    }
}

std::shared_ptr<Queue> DrmContext::create_queue(Priority priority, uint64_t time_limit_ns) {
    return drm::create_queue(shared_from_this(), priority, time_limit_ns);
}

std::shared_ptr<Timeline> DrmContext::import_fence(int fd) {
    return import_sync_file(fd);
}

posix::UniqueFd DrmContext::export_completed_fence() {
    return Syncobj(file_, DRM_SYNCOBJ_CREATE_SIGNALED).export_sync_file();
}

void DrmContext::note_fault(const vnpu_fault& fault) {
    const std::lock_guard lock(mutex_);
    if (!noted_fault_) {
        noted_fault_ = fault;
    }
}

std::optional<vnpu_fault> DrmContext::fault() {
    vnpu_fault record{};
    drm_vnpu_vm_state state{
        .vm_id = vm_, .fault_size = sizeof record, .fault = reinterpret_cast<uint64_t>(&record)};
    const int code = file_.try_ioctl(DRM_IOCTL_VNPU_VM_STATE, &state);
    if (code == 0 && state.status != DRM_VNPU_VM_USABLE) {
        return record;
    }
    if (code == ENODEV) {
        note_fault({.cause = VNPU_FAULT_DEVICE_LOST});
    }
    const std::lock_guard lock(mutex_);
    return noted_fault_;
}

}  // namespace vnpu::hal::drm
