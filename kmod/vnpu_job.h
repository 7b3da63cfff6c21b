/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_JOB_H
#define VNPU_JOB_H

#include <linux/dma-fence.h>

#include <vnpu/hw/firmware.h>

#include "vnpu_device.h"

struct vnpu_queue;

/**
 * struct vnpu_job - One submit.
 * @fence: What user space and the scheduler wait for. It counts the job's references.
 * @fence_lock: The fence's, since the fence can outlive everything else.
 * @base: The scheduler's view.
 * @queue: Its queue, which it holds until the scheduler frees it.
 * @link: In &vnpu_queue.jobs.
 * @entry: What goes into the ring.
 * @wall_limit_ns: For how long it may be first in the ring; 0 for no limit.
 * @timed: The entry gets the time at which it goes into the ring.
 * @ran: The scheduler has run it.
 */
struct vnpu_job {
	struct dma_fence fence;
	spinlock_t fence_lock; /* see above */
	struct drm_sched_job base;
	struct vnpu_queue *queue;
	struct list_head link;
	struct vnpu_fw_job entry;
	u64 wall_limit_ns;
	bool timed;
	bool ran;
};

/* vnpu_job.c */
extern const struct drm_sched_backend_ops vnpu_sched_ops;

void vnpu_jobs_poll(struct vnpu_device *vdev);
void vnpu_jobs_hold(struct vnpu_device *vdev);
void vnpu_jobs_settle(struct vnpu_device *vdev);
void vnpu_jobs_abandon(struct vnpu_device *vdev);
void vnpu_jobs_go_live(struct vnpu_queue *queue);
bool vnpu_jobs_reached(struct vnpu_queue *queue, u64 number);

/* These need job_lock. */
int vnpu_job_commit(struct vnpu_job *job);
void vnpu_jobs_update(struct vnpu_queue *queue);
void vnpu_jobs_close(struct vnpu_queue *queue, int error);
int vnpu_jobs_error(const struct vnpu_queue *queue, u64 number);

/* vnpu_submit.c */
int vnpu_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int vnpu_queue_wait_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif
