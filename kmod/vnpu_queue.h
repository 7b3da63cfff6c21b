/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_QUEUE_H
#define VNPU_QUEUE_H

#include <vnpu/hw/firmware.h>

#include "vnpu_device.h"
#include "vnpu_watchdog.h"

struct vnpu_client;
struct vnpu_vm;

#define VNPU_QUEUE_RING_ENTRIES	128
#define VNPU_QUEUE_MAX_JOBS	4096

/**
 * struct vnpu_queue - A client's queue, which is one of the firmware's.
 * @refcount: Held by its id, by its jobs and by ioctls. After vnpu_queue_destroy()
 *	only the structure itself is left.
 * @vdev: The device.
 * @client: Its owner.
 * @file: Its owner's file, which alone may map @shared.
 * @vm: Its address space.
 * @id: The client's name for it.
 * @number: The firmware's.
 * @priority: The firmware's priority.
 * @shared: The status page, then the ring.
 * @save_area: Where the firmware puts a preempted job.
 * @status: In @shared. The driver trusts only its own checked copy, below.
 * @ring: In @shared.
 * @sched: Holds jobs back until their waits are over and the ring has room.
 * @entity: Its only entity.
 * @fence_context: Of its jobs' fences.
 * @submit_lock: Keeps jobs in the order of their numbers on the way to @sched.
 * @unfreed: Jobs that @sched has run and not yet freed.
 * @wait: Woken when @completed reaches @wake_at, or @unfreed 0 after the close.
 * @link: In &vnpu_device.queues. From here to @close_error is under job_lock.
 * @busy_link: In &vnpu_device.busy_queues.
 * @jobs: Those whose fences have not signalled, oldest first.
 * @submitted: The newest job.
 * @pushed: The newest in the ring.
 * @completed: The newest whose fence has signalled.
 * @wake_at: The oldest that someone sleeps for.
 * @first_failed: As on the status page.
 * @fault: Likewise.
 * @compute_ns: Likewise.
 * @copy_ns: Likewise.
 * @live: The firmware has the queue, so its doorbell may be rung.
 * @closed_after: What @completed was when it was closed.
 * @close_error: If not 0 it is closed, and this is the error of later jobs.
 * @saved: The firmware suspended it. From here on is under control_lock.
 * @watch: See &struct vnpu_watch.
 */
struct vnpu_queue {
	struct kref refcount;
	struct vnpu_device *vdev;
	struct vnpu_client *client;
	struct drm_file *file;
	struct vnpu_vm *vm;
	u32 id;
	u32 number;
	enum vnpu_fw_priority priority;
	struct vnpu_bo *shared;
	struct vnpu_bo *save_area;
	struct vnpu_queue_status *status;
	struct vnpu_fw_job *ring;

	struct drm_gpu_scheduler sched;
	struct drm_sched_entity entity;
	u64 fence_context;
	struct mutex submit_lock; /* see above */
	atomic_t unfreed;
	wait_queue_head_t wait;

	struct list_head link;
	struct list_head busy_link;
	struct list_head jobs;
	u64 submitted;
	u64 pushed;
	u64 completed;
	u64 wake_at;
	u64 first_failed;
	struct vnpu_fault fault;
	u64 compute_ns;
	u64 copy_ns;
	bool live;
	u64 closed_after;
	int close_error;

	bool saved;
	struct vnpu_watch watch;
};

struct vnpu_queue *vnpu_queue_lookup(struct vnpu_client *client, u32 id);
void vnpu_queue_put(struct vnpu_queue *queue);
void vnpu_queue_destroy(struct vnpu_queue *queue);
u64 vnpu_queue_status_address(const struct vnpu_queue *queue);

/* These need control_lock. After an error, the device must be reset. */
int vnpu_queues_resume(struct vnpu_device *vdev);
int vnpu_queues_suspend(struct vnpu_device *vdev);

int vnpu_queue_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int vnpu_queue_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int vnpu_queue_state_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif
