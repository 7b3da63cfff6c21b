// SPDX-License-Identifier: MIT
// One open file of the device. Nothing here hides an ioctl: each method makes the one it names.
#pragma once

#include <fcntl.h>

#include <cstdint>

#include <uapi/drm/vnpu_accel.h>
#include <vnpu/hw/fault.h>

#include "ioctl/support/device.h"
#include "ioctl/support/posix.h"

namespace vnpu::ioctl_test {

struct Request {
    unsigned long number;
    const char* name;
};

// The type of an argument selects its ioctl.
#define VNPU_REQUEST(type, name) \
    constexpr Request request_for(const type&) { return {DRM_IOCTL_##name, #name}; }
VNPU_REQUEST(drm_vnpu_query, VNPU_QUERY)
VNPU_REQUEST(drm_vnpu_set_param, VNPU_SET_PARAM)
VNPU_REQUEST(drm_vnpu_bo_create, VNPU_BO_CREATE)
VNPU_REQUEST(drm_vnpu_bo_userptr, VNPU_BO_USERPTR)
VNPU_REQUEST(drm_vnpu_bo_info, VNPU_BO_INFO)
VNPU_REQUEST(drm_vnpu_bo_label, VNPU_BO_LABEL)
VNPU_REQUEST(drm_vnpu_bo_mmap_offset, VNPU_BO_MMAP_OFFSET)
VNPU_REQUEST(drm_vnpu_vm_create, VNPU_VM_CREATE)
VNPU_REQUEST(drm_vnpu_vm_destroy, VNPU_VM_DESTROY)
VNPU_REQUEST(drm_vnpu_vm_state, VNPU_VM_STATE)
VNPU_REQUEST(drm_vnpu_vm_bind, VNPU_VM_BIND)
VNPU_REQUEST(drm_vnpu_queue_create, VNPU_QUEUE_CREATE)
VNPU_REQUEST(drm_vnpu_queue_destroy, VNPU_QUEUE_DESTROY)
VNPU_REQUEST(drm_vnpu_queue_state, VNPU_QUEUE_STATE)
VNPU_REQUEST(drm_vnpu_queue_wait, VNPU_QUEUE_WAIT)
VNPU_REQUEST(drm_vnpu_submit, VNPU_SUBMIT)
VNPU_REQUEST(drm_gem_close, GEM_CLOSE)
#undef VNPU_REQUEST

constexpr uint32_t in_vram = DRM_VNPU_PLACEMENT_VRAM;
constexpr uint32_t in_system = DRM_VNPU_PLACEMENT_SYSTEM;

// A handle or id that no test reaches, and an address that no process maps.
constexpr uint32_t no_such_id = 0x7fff0000;
constexpr uint64_t bad_pointer = 16;

// A copy of `arguments` with one field changed.
template <typename Arguments, typename Field, typename Value>
Arguments with(Arguments arguments, Field Arguments::*field, Value value) {
    arguments.*field = value;
    return arguments;
}

template <typename T>
drm_vnpu_array array_of(const T* elements, size_t count = 1) {
    return {pointer_to(elements), static_cast<uint32_t>(count), sizeof(T)};
}

inline drm_vnpu_bind_op map_op(uint32_t handle, uint64_t address, uint64_t size, uint32_t flags = 0,
                               uint64_t offset = 0) {
    return {DRM_VNPU_BIND_MAP, flags, handle, 0, offset, address, size};
}

inline drm_vnpu_bind_op unmap_op(uint64_t address, uint64_t size) {
    return {.type = DRM_VNPU_BIND_UNMAP, .address = address, .size = size};
}

// Methods named attempt* return the error. The others throw it.
class Client {
public:
    explicit Client(const Device& device = Device::first());

    int fd() const { return file_.get(); }
    Errno attempt_raw(unsigned long request, void* arguments) const;

    // Output fields come back if `arguments` is a variable.
    template <typename Arguments>
    Errno attempt(Arguments& arguments) const {
        return attempt_raw(request_for(arguments).number, &arguments);
    }
    template <typename Arguments>
    Errno attempt(const Arguments& arguments) const {
        Arguments copy = arguments;
        return attempt(copy);
    }

    // Returns the arguments with their output fields.
    template <typename Arguments>
    Arguments call(Arguments arguments) const {
        expect_success(attempt(arguments), request_for(arguments).name);
        return arguments;
    }

    drm_vnpu_properties properties() const;
    drm_vnpu_limits limits() const;
    drm_vnpu_memory memory() const;
    drm_vnpu_time time() const;
    drm_vnpu_status status() const;
    uint64_t counter(unsigned index) const;
    void set(drm_vnpu_param param, uint64_t value) const;

    uint32_t create_bo(uint64_t size, uint32_t placement) const;
    uint32_t create_userptr(const Mapping& memory, uint32_t flags = 0) const;
    void close_bo(uint32_t handle) const;
    drm_vnpu_bo_info info(uint32_t handle) const;
    uint64_t mmap_offset(uint32_t handle) const;
    Mapping mmap(uint32_t handle, uint64_t size) const;

    Errno attempt_export(uint32_t handle, Fd& dma_buf, uint32_t flags = DRM_RDWR) const;
    Fd export_bo(uint32_t handle, uint32_t flags = DRM_RDWR) const;
    Errno attempt_import(const Fd& dma_buf, uint32_t& handle) const;
    uint32_t import_bo(const Fd& dma_buf) const;

    uint32_t create_vm() const;
    Errno attempt_bind(uint32_t vm, const drm_vnpu_bind_op& op) const;

    uint32_t create_syncobj(uint32_t flags = 0) const;
    // ETIME if it does not signal in time.
    Errno wait_syncobj(const drm_vnpu_sync& sync, Duration timeout = patience) const;
    void signal_syncobj(const drm_vnpu_sync& sync) const;
    Fd export_sync_file(uint32_t syncobj) const;
    uint32_t import_sync_file(const Fd& sync_file) const;

private:
    template <typename Answer>
    Answer query(drm_vnpu_query_type type) const;

    Fd file_;
};

// Waits for a sync_file, and returns the error that its fence carries.
Errno fence_result(const Fd& sync_file);

}  // namespace vnpu::ioctl_test
