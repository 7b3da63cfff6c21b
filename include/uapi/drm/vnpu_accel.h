/* SPDX-License-Identifier: MIT */
#ifndef _VNPU_ACCEL_H_
#define _VNPU_ACCEL_H_

#include "drm.h"

#if defined(__cplusplus)
extern "C" {
#endif

/**
 * DOC: Conventions
 *
 * A client is one open file of /dev/accel/accelN. Handles and ids belong to
 * their client and are never 0.
 *
 * Structures only grow, and zero in a new field means the old behaviour. An
 * ioctl's argument or an array's element that is shorter than the driver's is
 * extended with zeros; a longer one must be zero past what the driver knows.
 * Output fields are ignored on input.
 *
 * These errors are common to all ioctls:
 *
 * - EINVAL: an unknown flag or type, padding that is not zero, or a range that
 *   is empty, misaligned, out of bounds or wraps around.
 * - ENOENT: no such handle or id.
 * - EFAULT: a bad pointer.
 * - E2BIG: a structure longer than the driver's, with a tail that is not zero.
 * - ENOMEM: out of memory, VRAM included, or past the client's memory limit.
 * - ENOSPC: too many address spaces, mappings or queues.
 * - ECANCELED: the address space is banned.
 * - ENODEV: the device was removed or is lost for good.
 *
 * Buffers are closed with DRM_IOCTL_GEM_CLOSE and shared with the PRIME ioctls.
 * Synchronisation is explicit: jobs neither wait for a buffer's implicit fences
 * nor add to them.
 */

#define DRM_VNPU_DRIVER_NAME	"vnpu"

#define DRM_VNPU_QUERY		0x00
#define DRM_VNPU_SET_PARAM	0x01
#define DRM_VNPU_BO_CREATE	0x02
#define DRM_VNPU_BO_USERPTR	0x03
#define DRM_VNPU_BO_INFO	0x04
#define DRM_VNPU_BO_LABEL	0x05
#define DRM_VNPU_BO_MMAP_OFFSET	0x06
#define DRM_VNPU_VM_CREATE	0x07
#define DRM_VNPU_VM_DESTROY	0x08
#define DRM_VNPU_VM_STATE	0x09
#define DRM_VNPU_VM_BIND	0x0a
#define DRM_VNPU_QUEUE_CREATE	0x0b
#define DRM_VNPU_QUEUE_DESTROY	0x0c
#define DRM_VNPU_QUEUE_STATE	0x0d
#define DRM_VNPU_QUEUE_WAIT	0x0e
#define DRM_VNPU_SUBMIT		0x0f

#define DRM_IOCTL_VNPU(NAME, name) \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_VNPU_##NAME, struct drm_vnpu_##name)

#define DRM_IOCTL_VNPU_QUERY		DRM_IOCTL_VNPU(QUERY, query)
#define DRM_IOCTL_VNPU_SET_PARAM	DRM_IOCTL_VNPU(SET_PARAM, set_param)
#define DRM_IOCTL_VNPU_BO_CREATE	DRM_IOCTL_VNPU(BO_CREATE, bo_create)
#define DRM_IOCTL_VNPU_BO_USERPTR	DRM_IOCTL_VNPU(BO_USERPTR, bo_userptr)
#define DRM_IOCTL_VNPU_BO_INFO		DRM_IOCTL_VNPU(BO_INFO, bo_info)
#define DRM_IOCTL_VNPU_BO_LABEL		DRM_IOCTL_VNPU(BO_LABEL, bo_label)
#define DRM_IOCTL_VNPU_BO_MMAP_OFFSET	DRM_IOCTL_VNPU(BO_MMAP_OFFSET, bo_mmap_offset)
#define DRM_IOCTL_VNPU_VM_CREATE	DRM_IOCTL_VNPU(VM_CREATE, vm_create)
#define DRM_IOCTL_VNPU_VM_DESTROY	DRM_IOCTL_VNPU(VM_DESTROY, vm_destroy)
#define DRM_IOCTL_VNPU_VM_STATE		DRM_IOCTL_VNPU(VM_STATE, vm_state)
#define DRM_IOCTL_VNPU_VM_BIND		DRM_IOCTL_VNPU(VM_BIND, vm_bind)
#define DRM_IOCTL_VNPU_QUEUE_CREATE	DRM_IOCTL_VNPU(QUEUE_CREATE, queue_create)
#define DRM_IOCTL_VNPU_QUEUE_DESTROY	DRM_IOCTL_VNPU(QUEUE_DESTROY, queue_destroy)
#define DRM_IOCTL_VNPU_QUEUE_STATE	DRM_IOCTL_VNPU(QUEUE_STATE, queue_state)
#define DRM_IOCTL_VNPU_QUEUE_WAIT	DRM_IOCTL_VNPU(QUEUE_WAIT, queue_wait)
#define DRM_IOCTL_VNPU_SUBMIT		DRM_IOCTL_VNPU(SUBMIT, submit)

/** define DRM_VNPU_MAX_ARRAY_COUNT - The most elements in a &struct drm_vnpu_array. */
#define DRM_VNPU_MAX_ARRAY_COUNT	4096

/** define DRM_VNPU_MAX_ARRAY_STRIDE - The largest stride of a &struct drm_vnpu_array. */
#define DRM_VNPU_MAX_ARRAY_STRIDE	4096

/**
 * struct drm_vnpu_array - An array in user memory.
 * @pointer: The first element. Ignored if @count is 0.
 * @count: The number of elements.
 * @stride: The size of an element, no less than that of its first version.
 *	Ignored if @count is 0.
 */
struct drm_vnpu_array {
	__u64 pointer;
	__u32 count;
	__u32 stride;
};

/**
 * enum drm_vnpu_query_type - What DRM_IOCTL_VNPU_QUERY returns.
 * @DRM_VNPU_QUERY_PROPERTIES: &struct drm_vnpu_properties.
 * @DRM_VNPU_QUERY_LIMITS: &struct drm_vnpu_limits.
 * @DRM_VNPU_QUERY_MEMORY: &struct drm_vnpu_memory.
 * @DRM_VNPU_QUERY_COUNTERS: An array of __u64, indexed by enum vnpu_counter in
 *	vnpu/hw/registers.h: the whole device's totals since the driver was bound.
 * @DRM_VNPU_QUERY_TIME: &struct drm_vnpu_time. This alone wakes the device.
 * @DRM_VNPU_QUERY_STATUS: &struct drm_vnpu_status.
 */
enum drm_vnpu_query_type {
	DRM_VNPU_QUERY_PROPERTIES = 0,
	DRM_VNPU_QUERY_LIMITS = 1,
	DRM_VNPU_QUERY_MEMORY = 2,
	DRM_VNPU_QUERY_COUNTERS = 3,
	DRM_VNPU_QUERY_TIME = 4,
	DRM_VNPU_QUERY_STATUS = 5,
};

/**
 * struct drm_vnpu_query - Argument of DRM_IOCTL_VNPU_QUERY.
 * @type: An &enum drm_vnpu_query_type.
 * @size: In: the room at @pointer, which is filled with as much of the answer
 *	as fits and then zeros; 0 asks for the size alone. Out: the size of the
 *	driver's whole answer.
 * @pointer: Where the answer goes.
 */
struct drm_vnpu_query {
	__u32 type;
	__u32 size;
	__u64 pointer;
};

/**
 * struct drm_vnpu_properties - What never changes while the driver is bound.
 * @generation: The device's generation.
 * @tiles: The number of tiles.
 * @vram_size: Bytes of device memory.
 * @scratchpad_size: Bytes of each tile's scratchpad.
 * @work_limit: The most operations in one tensor instruction.
 * @nominal_clock_hz: The clock when not throttled.
 * @registers_version: The register map's version: major << 16 | minor.
 * @protocol_version: The firmware protocol's version, likewise.
 * @firmware_version: The firmware's name for itself, ending in a zero byte.
 */
struct drm_vnpu_properties {
	__u32 generation;
	__u32 tiles;
	__u64 vram_size;
	__u64 scratchpad_size;
	__u64 work_limit;
	__u64 nominal_clock_hz;
	__u32 registers_version;
	__u32 protocol_version;
	char firmware_version[48];
};

/**
 * struct drm_vnpu_limits - The limits on the calling client.
 * @va_start: The lowest device address that can be bound.
 * @va_end: One past the highest.
 * @page_size: The unit of buffer sizes and of binding.
 * @large_page_size: A mapping gets pages of this size where its address and its
 *	offset in the buffer are both multiples of it, and the memory allows.
 * @default_time_limit_ns: A job's run-time limit unless it names one; 0 for none.
 * @wall_time_limit_ns: The longest that a job may be first in its queue, with
 *	its waits satisfied, and the largest run-time limit that it may name; 0
 *	for none. While other clients keep n queues busy, time counts at
 *	1 / (n + 1) of its rate.
 * @max_vms: Address spaces of one client.
 * @max_queues: Queues of one client.
 * @max_mappings: Mappings in one address space.
 * @max_queued_jobs: Unfinished jobs in one queue before a submit blocks.
 * @priority_mask: Bit n is set if the caller may use &enum drm_vnpu_priority n.
 * @pad: Zero.
 * @hang_limit_ns: For how long a job that has no run-time limit may run without
 *	progress: without ending a command or a block, or reaching new memory.
 *	0 in the driver's debug mode.
 */
struct drm_vnpu_limits {
	__u64 va_start;
	__u64 va_end;
	__u64 page_size;
	__u64 large_page_size;
	__u64 default_time_limit_ns;
	__u64 wall_time_limit_ns;
	__u32 max_vms;
	__u32 max_queues;
	__u32 max_mappings;
	__u32 max_queued_jobs;
	__u32 priority_mask;
	__u32 pad;
	__u64 hang_limit_ns;
};

/**
 * struct drm_vnpu_memory - Memory in use, in bytes.
 * @vram_size: All of the device's memory.
 * @vram_used: What all clients hold of it.
 * @client_vram: VRAM charged to the caller: the buffers that it created, for as
 *	long as they live, and its queues' save areas.
 * @client_system: System buffers charged to the caller, likewise. Userptr
 *	buffers are charged to RLIMIT_MEMLOCK instead.
 * @client_limit: The limit on the sum of those two, or 0 for none.
 */
struct drm_vnpu_memory {
	__u64 vram_size;
	__u64 vram_used;
	__u64 client_vram;
	__u64 client_system;
	__u64 client_limit;
};

/**
 * struct drm_vnpu_time - One instant on the CPU's clock and the device's.
 * @cpu_before_ns: CLOCK_MONOTONIC just before @device_ns was read.
 * @device_ns: The clock of timestamp commands and of status pages.
 * @cpu_after_ns: CLOCK_MONOTONIC just after.
 */
struct drm_vnpu_time {
	__u64 cpu_before_ns;
	__u64 device_ns;
	__u64 cpu_after_ns;
};

/**
 * enum drm_vnpu_power_state - Whether the device is awake.
 * @DRM_VNPU_POWER_ACTIVE: It is.
 * @DRM_VNPU_POWER_SUSPENDED: It is asleep until something needs it.
 */
enum drm_vnpu_power_state {
	DRM_VNPU_POWER_ACTIVE = 0,
	DRM_VNPU_POWER_SUSPENDED = 1,
};

/**
 * struct drm_vnpu_status - Power, heat and health.
 * @power_state: An &enum drm_vnpu_power_state. The three sensors read 0 while
 *	the device is suspended; see %DRM_VNPU_PARAM_KEEP_AWAKE.
 * @temperature_mc: Thousandths of a degree Celsius.
 * @power_uw: Microwatts.
 * @clock_hz: Below the nominal clock while the firmware throttles.
 * @reset_count: Recoveries from a failure since the driver was bound.
 */
struct drm_vnpu_status {
	__u32 power_state;
	__s32 temperature_mc;
	__u64 power_uw;
	__u64 clock_hz;
	__u64 reset_count;
};

/**
 * enum drm_vnpu_param - A setting of the calling client.
 * @DRM_VNPU_PARAM_KEEP_AWAKE: 1 wakes the device and holds off runtime suspend
 *	until the client sets 0 or closes.
 * @DRM_VNPU_PARAM_MEMORY_LIMIT: The client's memory limit in bytes, or 0 for
 *	none. It starts at the module's client_memory_limit_mb, and going past
 *	that takes CAP_SYS_RESOURCE (EPERM). Existing buffers are not affected.
 */
enum drm_vnpu_param {
	DRM_VNPU_PARAM_KEEP_AWAKE = 0,
	DRM_VNPU_PARAM_MEMORY_LIMIT = 1,
};

/**
 * struct drm_vnpu_set_param - Argument of DRM_IOCTL_VNPU_SET_PARAM.
 * @param: An &enum drm_vnpu_param.
 * @pad: Must be zero.
 * @value: Its new value.
 */
struct drm_vnpu_set_param {
	__u32 param;
	__u32 pad;
	__u64 value;
};

/**
 * enum drm_vnpu_placement - Where a buffer's memory is. It never moves.
 * @DRM_VNPU_PLACEMENT_VRAM: Device memory; write-combined for the CPU. Its
 *	dma-buf can be mapped, and imported by clients of the same device only:
 *	another device gets EOPNOTSUPP.
 * @DRM_VNPU_PLACEMENT_SYSTEM: System memory; cached and coherent.
 * @DRM_VNPU_PLACEMENT_USERPTR: From DRM_IOCTL_VNPU_BO_USERPTR.
 * @DRM_VNPU_PLACEMENT_IMPORTED: Another device's dma-buf.
 */
enum drm_vnpu_placement {
	DRM_VNPU_PLACEMENT_VRAM = 0,
	DRM_VNPU_PLACEMENT_SYSTEM = 1,
	DRM_VNPU_PLACEMENT_USERPTR = 2,
	DRM_VNPU_PLACEMENT_IMPORTED = 3,
};

/**
 * enum drm_vnpu_bo_flags - Properties of a buffer.
 * @DRM_VNPU_BO_NO_MMAP: For DRM_IOCTL_VNPU_BO_CREATE: the CPU may not map it.
 * @DRM_VNPU_BO_READ_ONLY: For DRM_IOCTL_VNPU_BO_USERPTR: the memory need not be
 *	writable, and can only be bound with %DRM_VNPU_BIND_READ_ONLY.
 * @DRM_VNPU_BO_PRIVATE: Only reported: it was created with a vm_id.
 */
enum drm_vnpu_bo_flags {
	DRM_VNPU_BO_NO_MMAP = 1 << 0,
	DRM_VNPU_BO_READ_ONLY = 1 << 1,
	DRM_VNPU_BO_PRIVATE = 1 << 2,
};

/**
 * struct drm_vnpu_bo_create - Argument of DRM_IOCTL_VNPU_BO_CREATE.
 * @size: In: bytes, from 1 to 2^48. Out: rounded up to whole pages.
 * @placement: %DRM_VNPU_PLACEMENT_VRAM or %DRM_VNPU_PLACEMENT_SYSTEM.
 * @flags: 0 or %DRM_VNPU_BO_NO_MMAP.
 * @vm_id: If not 0, the buffer is private to this address space: it shares its
 *	reservation, and cannot be exported or bound elsewhere (EINVAL).
 * @handle: Out: the GEM handle. The buffer holds zeros.
 */
struct drm_vnpu_bo_create {
	__u64 size;
	__u32 placement;
	__u32 flags;
	__u32 vm_id;
	__u32 handle;
};

/**
 * struct drm_vnpu_bo_userptr - Argument of DRM_IOCTL_VNPU_BO_USERPTR.
 * @address: The start of the caller's memory; a multiple of the page size.
 * @size: Bytes; a multiple of the page size.
 * @flags: 0 or %DRM_VNPU_BO_READ_ONLY.
 * @handle: Out: the GEM handle.
 *
 * The pages are pinned for the buffer's life, whatever happens to the caller's
 * mapping, and are charged to RLIMIT_MEMLOCK (ENOMEM) unless the caller has
 * CAP_IPC_LOCK. Memory that cannot be pinned gives EFAULT. The buffer can be
 * neither exported nor mapped (EINVAL).
 */
struct drm_vnpu_bo_userptr {
	__u64 address;
	__u64 size;
	__u32 flags;
	__u32 handle;
};

/** define DRM_VNPU_LABEL_SIZE - The room for a buffer's label, with its zero byte. */
#define DRM_VNPU_LABEL_SIZE	64

/**
 * struct drm_vnpu_bo_info - Argument of DRM_IOCTL_VNPU_BO_INFO.
 * @handle: The buffer.
 * @pad: Must be zero.
 * @size: Out: bytes.
 * @placement: Out: an &enum drm_vnpu_placement.
 * @flags: Out: a mask of &enum drm_vnpu_bo_flags.
 * @label: Out: its label, padded with zeros.
 */
struct drm_vnpu_bo_info {
	__u32 handle;
	__u32 pad;
	__u64 size;
	__u32 placement;
	__u32 flags;
	char label[DRM_VNPU_LABEL_SIZE];
};

/**
 * struct drm_vnpu_bo_label - Argument of DRM_IOCTL_VNPU_BO_LABEL.
 * @handle: The buffer.
 * @pad: Must be zero.
 * @label: Its name in debugfs. Must hold a zero byte.
 */
struct drm_vnpu_bo_label {
	__u32 handle;
	__u32 pad;
	char label[DRM_VNPU_LABEL_SIZE];
};

/**
 * struct drm_vnpu_bo_mmap_offset - Argument of DRM_IOCTL_VNPU_BO_MMAP_OFFSET.
 * @handle: A VRAM or system buffer without %DRM_VNPU_BO_NO_MMAP (EINVAL).
 * @pad: Must be zero.
 * @offset: Out: the offset for mmap(), which takes MAP_SHARED and maps from the
 *	start of the buffer.
 *
 * A mapping keeps its buffer alive. Touching VRAM wakes the device; once the
 * device is gone, such a mapping holds meaningless data and is still safe.
 */
struct drm_vnpu_bo_mmap_offset {
	__u32 handle;
	__u32 pad;
	__u64 offset;
};

/**
 * struct drm_vnpu_vm_create - Argument of DRM_IOCTL_VNPU_VM_CREATE.
 * @flags: Must be zero.
 * @vm_id: Out: an empty address space.
 */
struct drm_vnpu_vm_create {
	__u32 flags;
	__u32 vm_id;
};

/**
 * struct drm_vnpu_vm_destroy - Argument of DRM_IOCTL_VNPU_VM_DESTROY.
 * @vm_id: An address space with no queues (EBUSY). Its mappings go with it.
 * @pad: Must be zero.
 */
struct drm_vnpu_vm_destroy {
	__u32 vm_id;
	__u32 pad;
};

/**
 * enum drm_vnpu_vm_status - Whether an address space can run jobs.
 * @DRM_VNPU_VM_USABLE: It can.
 * @DRM_VNPU_VM_BANNED: One of its jobs faulted, ran out of time or was
 *	interrupted by a reset. Its other jobs complete without running, and it
 *	takes no new job or queue. Its buffers are intact.
 */
enum drm_vnpu_vm_status {
	DRM_VNPU_VM_USABLE = 0,
	DRM_VNPU_VM_BANNED = 1,
};

/**
 * struct drm_vnpu_vm_state - Argument of DRM_IOCTL_VNPU_VM_STATE.
 * @vm_id: The address space.
 * @status: Out: an &enum drm_vnpu_vm_status.
 * @queue_id: Out: the queue that caused the ban, or 0 if none did.
 * @fault_size: The room at @fault, treated like &drm_vnpu_query.size.
 * @fault: Where the cause of the ban goes, as a struct vnpu_fault from
 *	vnpu/hw/fault.h: all zeros for a usable address space.
 */
struct drm_vnpu_vm_state {
	__u32 vm_id;
	__u32 status;
	__u32 queue_id;
	__u32 fault_size;
	__u64 fault;
};

/**
 * enum drm_vnpu_bind_type - What a &struct drm_vnpu_bind_op does.
 * @DRM_VNPU_BIND_MAP: Maps part of a buffer, replacing what the range held. The
 *	mapping keeps the buffer alive.
 * @DRM_VNPU_BIND_UNMAP: Empties the range, which may cover holes and parts of
 *	mappings. The flags, handle and offset must be zero.
 */
enum drm_vnpu_bind_type {
	DRM_VNPU_BIND_MAP = 0,
	DRM_VNPU_BIND_UNMAP = 1,
};

/**
 * enum drm_vnpu_bind_flags - Permissions; the default is to read and write.
 * @DRM_VNPU_BIND_READ_ONLY: Writing faults.
 * @DRM_VNPU_BIND_EXECUTE: Tiles may run code from it.
 */
enum drm_vnpu_bind_flags {
	DRM_VNPU_BIND_READ_ONLY = 1 << 0,
	DRM_VNPU_BIND_EXECUTE = 1 << 1,
};

/**
 * struct drm_vnpu_bind_op - One change to an address space.
 * @type: An &enum drm_vnpu_bind_type.
 * @flags: A mask of &enum drm_vnpu_bind_flags.
 * @handle: The buffer.
 * @pad: Must be zero.
 * @offset: Where in the buffer the mapping starts.
 * @address: The device address, chosen by the caller.
 * @size: Bytes. This, @offset and @address are multiples of the page size.
 */
struct drm_vnpu_bind_op {
	__u32 type;
	__u32 flags;
	__u32 handle;
	__u32 pad;
	__u64 offset;
	__u64 address;
	__u64 size;
};

/**
 * struct drm_vnpu_vm_bind - Argument of DRM_IOCTL_VNPU_VM_BIND.
 * @vm_id: The address space.
 * @flags: Must be zero.
 * @ops: An array of &struct drm_vnpu_bind_op, applied in order.
 * @done: Out: how many were applied, on failure too. Each happens wholly or not
 *	at all.
 * @pad: Must be zero.
 *
 * The changes are in force on return. They do not wait for jobs: one that uses
 * a range after it was unmapped faults.
 */
struct drm_vnpu_vm_bind {
	__u32 vm_id;
	__u32 flags;
	struct drm_vnpu_array ops;
	__u32 done;
	__u32 pad;
};

/**
 * enum drm_vnpu_priority - A queue's share of the device.
 * @DRM_VNPU_PRIORITY_NORMAL: The default.
 * @DRM_VNPU_PRIORITY_LOW: A smaller share, but never none.
 * @DRM_VNPU_PRIORITY_HIGH: Takes CAP_SYS_NICE (EACCES).
 */
enum drm_vnpu_priority {
	DRM_VNPU_PRIORITY_NORMAL = 0,
	DRM_VNPU_PRIORITY_LOW = 1,
	DRM_VNPU_PRIORITY_HIGH = 2,
};

/**
 * struct drm_vnpu_queue_create - Argument of DRM_IOCTL_VNPU_QUEUE_CREATE.
 * @vm_id: The address space in which its jobs run.
 * @flags: Must be zero.
 * @priority: An &enum drm_vnpu_priority.
 * @pad: Must be zero.
 * @queue_id: Out: the queue.
 * @hw_queue: Out: the device's number for it, as fault records give it.
 * @status_offset: Out: the offset at which to mmap() one page, with PROT_READ
 *	and MAP_SHARED, that starts with the queue's struct vnpu_queue_status
 *	from vnpu/hw/firmware.h.
 *
 * The status page can be polled without waking the device, and may be a moment
 * ahead of the fences. If the queue is destroyed or the device is lost, the
 * driver completes the remaining jobs there as failed, and the mapping stays
 * valid. Push constants survive suspend, but not recovery from a failure.
 */
struct drm_vnpu_queue_create {
	__u32 vm_id;
	__u32 flags;
	__u32 priority;
	__u32 pad;
	__u32 queue_id;
	__u32 hw_queue;
	__u64 status_offset;
};

/**
 * struct drm_vnpu_queue_destroy - Argument of DRM_IOCTL_VNPU_QUEUE_DESTROY.
 * @queue_id: The queue. Its unfinished jobs are stopped, and their fences signal
 *	with ECANCELED. That does not ban the address space.
 * @pad: Must be zero.
 */
struct drm_vnpu_queue_destroy {
	__u32 queue_id;
	__u32 pad;
};

/**
 * struct drm_vnpu_queue_state - Argument of DRM_IOCTL_VNPU_QUEUE_STATE.
 * @queue_id: The queue.
 * @pad: Must be zero.
 * @submitted: Out: the number of its newest job.
 * @completed: Out: the newest job whose fence has signalled.
 * @first_failed: Out: this job and all later ones fail; 0 if none does.
 * @compute_ns: Out: the time for which it has held the tiles.
 * @copy_ns: Out: and the copy engine.
 */
struct drm_vnpu_queue_state {
	__u32 queue_id;
	__u32 pad;
	__u64 submitted;
	__u64 completed;
	__u64 first_failed;
	__u64 compute_ns;
	__u64 copy_ns;
};

/**
 * struct drm_vnpu_queue_wait - Argument of DRM_IOCTL_VNPU_QUEUE_WAIT.
 * @queue_id: The queue.
 * @flags: Must be zero.
 * @job: The number of a job that has been submitted, or 0 for no wait.
 * @deadline_ns: When to give up with ETIME, on CLOCK_MONOTONIC. One in the past
 *	polls, and INT64_MAX waits for ever.
 * @error: Out: 0, or the negative error with which the job's fence signalled.
 * @pad: Must be zero.
 *
 * Sleeps until a job's fence has signalled, without the cost of a syncobj. Fails
 * with ENODEV if the device is lost first.
 */
struct drm_vnpu_queue_wait {
	__u32 queue_id;
	__u32 flags;
	__u64 job;
	__s64 deadline_ns;
	__s32 error;
	__u32 pad;
};

/**
 * struct drm_vnpu_sync - A syncobj to wait for or to signal.
 * @handle: The syncobj.
 * @flags: Must be zero.
 * @point: The point on its timeline, or 0 for a binary syncobj.
 */
struct drm_vnpu_sync {
	__u32 handle;
	__u32 flags;
	__u64 point;
};

/**
 * enum drm_vnpu_submit_flags - Options of one job.
 * @DRM_VNPU_SUBMIT_TIMED: The driver reads CLOCK_MONOTONIC as it passes the job
 *	to the firmware, which copies that to the job's trace (vnpu/hw/trace.h).
 */
enum drm_vnpu_submit_flags {
	DRM_VNPU_SUBMIT_TIMED = 1 << 0,
};

/**
 * struct drm_vnpu_submit - Argument of DRM_IOCTL_VNPU_SUBMIT.
 * @queue_id: The queue. Its jobs run one after another, in order.
 * @flags: A mask of &enum drm_vnpu_submit_flags.
 * @commands: The device address of the commands (vnpu/hw/commands.h). The
 *	device reads them when the job runs; the driver never does.
 * @size: Their size in bytes; 0 makes a job that only waits and signals. This
 *	and @commands are multiples of 8, and end at or below 2^48.
 * @time_limit_ns: The limit on time spent running, which takes the place of the
 *	hang limit; 0 for the default. One above
 *	&drm_vnpu_limits.wall_time_limit_ns is refused with ERANGE.
 * @waits: An array of &struct drm_vnpu_sync that must signal before the job
 *	starts. Each must have its fence already (EINVAL). A failed fence
 *	satisfies a wait like any other.
 * @signals: An array of &struct drm_vnpu_sync that receive the job's fence.
 * @job: Out: the job's number. A queue counts from 1, with no gaps.
 *
 * A submit that fails changes nothing. One to a full queue sleeps until there is
 * room. The fence signals in finite time, and if the job failed it carries:
 *
 * - ETIME: it hung, or passed its run-time or wall-clock limit.
 * - EFAULT: it faulted in any other way.
 * - EIO: a device reset interrupted it.
 * - ECANCELED: another job banned its address space, or its queue was destroyed.
 * - ENODEV: the device is gone.
 */
struct drm_vnpu_submit {
	__u32 queue_id;
	__u32 flags;
	__u64 commands;
	__u64 size;
	__u64 time_limit_ns;
	struct drm_vnpu_array waits;
	struct drm_vnpu_array signals;
	__u64 job;
};

#if defined(__cplusplus)
}
#endif

#endif /* _VNPU_ACCEL_H_ */
