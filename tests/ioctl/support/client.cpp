// SPDX-License-Identifier: MIT
#include "ioctl/support/client.h"

#include <linux/sync_file.h>
#include <xf86drm.h>

#include <array>

#include <vnpu/hw/registers.h>

namespace vnpu::ioctl_test {

Client::Client(const Device& device) : file_(device.node(), O_RDWR) {}

Errno Client::attempt_raw(unsigned long request, void* arguments) const {
    return Errno::of(drmIoctl(fd(), request, arguments));
}

template <typename Answer>
Answer Client::query(drm_vnpu_query_type type) const {
    Answer answer{};
    call(drm_vnpu_query{type, sizeof(answer), pointer_to(&answer)});
    return answer;
}

drm_vnpu_properties Client::properties() const {
    return query<drm_vnpu_properties>(DRM_VNPU_QUERY_PROPERTIES);
}

drm_vnpu_limits Client::limits() const {
    return query<drm_vnpu_limits>(DRM_VNPU_QUERY_LIMITS);
}

drm_vnpu_memory Client::memory() const {
    return query<drm_vnpu_memory>(DRM_VNPU_QUERY_MEMORY);
}

drm_vnpu_time Client::time() const {
    return query<drm_vnpu_time>(DRM_VNPU_QUERY_TIME);
}

drm_vnpu_status Client::status() const {
    return query<drm_vnpu_status>(DRM_VNPU_QUERY_STATUS);
}

uint64_t Client::counter(unsigned index) const {
    return query<std::array<uint64_t, VNPU_COUNTER_COUNT>>(DRM_VNPU_QUERY_COUNTERS).at(index);
}

void Client::set(drm_vnpu_param param, uint64_t value) const {
    call(drm_vnpu_set_param{.param = param, .value = value});
}

uint32_t Client::create_bo(uint64_t size, uint32_t placement) const {
    return call(drm_vnpu_bo_create{.size = size, .placement = placement}).handle;
}

uint32_t Client::create_userptr(const Mapping& memory, uint32_t flags) const {
    return call(drm_vnpu_bo_userptr{pointer_to(memory.data()), memory.size(), flags}).handle;
}

void Client::close_bo(uint32_t handle) const {
    call(drm_gem_close{.handle = handle});
}

drm_vnpu_bo_info Client::info(uint32_t handle) const {
    return call(drm_vnpu_bo_info{.handle = handle});
}

uint64_t Client::mmap_offset(uint32_t handle) const {
    return call(drm_vnpu_bo_mmap_offset{.handle = handle}).offset;
}

Mapping Client::mmap(uint32_t handle, uint64_t size) const {
    return {fd(), mmap_offset(handle), size};
}

Errno Client::attempt_export(uint32_t handle, Fd& dma_buf, uint32_t flags) const {
    int number = -1;
    const Errno error = Errno::of(drmPrimeHandleToFD(fd(), handle, flags | DRM_CLOEXEC, &number));
    dma_buf = Fd(number);
    return error;
}

Fd Client::export_bo(uint32_t handle, uint32_t flags) const {
    Fd dma_buf;
    expect_success(attempt_export(handle, dma_buf, flags), "PRIME_HANDLE_TO_FD");
    return dma_buf;
}

Errno Client::attempt_import(const Fd& dma_buf, uint32_t& handle) const {
    return Errno::of(drmPrimeFDToHandle(fd(), dma_buf.get(), &handle));
}

uint32_t Client::import_bo(const Fd& dma_buf) const {
    uint32_t handle = 0;
    expect_success(attempt_import(dma_buf, handle), "PRIME_FD_TO_HANDLE");
    return handle;
}

uint32_t Client::create_vm() const {
    return call(drm_vnpu_vm_create{}).vm_id;
}

Errno Client::attempt_bind(uint32_t vm, const drm_vnpu_bind_op& op) const {
    return attempt(drm_vnpu_vm_bind{.vm_id = vm, .ops = array_of(&op)});
}

uint32_t Client::create_syncobj(uint32_t flags) const {
    uint32_t handle = 0;
    expect_success(Errno::of(drmSyncobjCreate(fd(), flags, &handle)), "SYNCOBJ_CREATE");
    return handle;
}

Errno Client::wait_syncobj(const drm_vnpu_sync& sync, Duration timeout) const {
    uint32_t handle = sync.handle;
    uint64_t point = sync.point;
    return {-drmSyncobjTimelineWait(fd(), &handle, &point, 1, deadline_after(timeout), 0, nullptr)};
}

void Client::signal_syncobj(const drm_vnpu_sync& sync) const {
    uint64_t point = sync.point;
    expect_success(Errno::of(drmSyncobjTimelineSignal(fd(), &sync.handle, &point, 1)),
                   "SYNCOBJ_TIMELINE_SIGNAL");
}

Fd Client::export_sync_file(uint32_t syncobj) const {
    int number = -1;
    expect_success(Errno::of(drmSyncobjExportSyncFile(fd(), syncobj, &number)),
                   "SYNCOBJ_HANDLE_TO_FD");
    return Fd(number);
}

uint32_t Client::import_sync_file(const Fd& sync_file) const {
    const uint32_t syncobj = create_syncobj();
    expect_success(Errno::of(drmSyncobjImportSyncFile(fd(), syncobj, sync_file.get())),
                   "SYNCOBJ_FD_TO_HANDLE");
    return syncobj;
}

Errno fence_result(const Fd& sync_file) {
    expect(sync_file.becomes_readable(), "the fence to signal");
    // Asking for the details makes the kernel read the fence's names, which must still be there.
    sync_fence_info fence{};
    sync_file_info file = {.num_fences = 1, .sync_fence_info = pointer_to(&fence)};
    expect_success(Errno::of(drmIoctl(sync_file.get(), SYNC_IOC_FILE_INFO, &file)),
                   "SYNC_IOC_FILE_INFO");
    return {file.status < 0 ? -file.status : 0};
}

}  // namespace vnpu::ioctl_test
