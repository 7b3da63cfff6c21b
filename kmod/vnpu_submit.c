// SPDX-License-Identifier: GPL-2.0-only
/* Submitting a job, and waiting for one. */

#include <linux/dma-fence-chain.h>
#include <linux/dma-fence-unwrap.h>

#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_syncobj.h>

#include "vnpu_job.h"
#include "vnpu_pm.h"
#include "vnpu_queue.h"
#include "vnpu_uaccess.h"
#include "vnpu_vm.h"
#include "vnpu_watchdog.h"

/**
 * struct vnpu_signal - A syncobj that is to get the job's fence.
 * @syncobj: The syncobj.
 * @chain: The link for its timeline, or NULL if it is binary.
 * @point: The point on the timeline.
 */
struct vnpu_signal {
	struct drm_syncobj *syncobj;
	struct dma_fence_chain *chain;
	u64 point;
};

static struct drm_vnpu_sync *vnpu_read_syncs(const struct drm_vnpu_array *array)
{
	return vnpu_read_user_array(array, sizeof(struct drm_vnpu_sync),
				    offsetofend(struct drm_vnpu_sync, point));
}

/* Not drm_sched_job_add_syncobj_dependency(), which cuts the point to 32 bits. */
static int vnpu_submit_add_wait(struct vnpu_job *job, struct drm_file *file,
				const struct drm_vnpu_sync *sync)
{
	struct dma_fence *fence, *part;
	struct dma_fence_unwrap cursor;
	int ret;

	if (sync->flags)
		return -EINVAL;

	ret = drm_syncobj_find_fence(file, sync->handle, sync->point, 0, &fence);
	if (ret)
		return ret;

	dma_fence_unwrap_for_each(part, &cursor, fence) {
		/* The ring keeps a queue's own jobs in order. */
		if (!ret && part->context != job->queue->fence_context &&
		    !dma_fence_is_signaled(part))
			ret = drm_sched_job_add_dependency(&job->base, dma_fence_get(part));
	}

	dma_fence_put(fence);
	return ret;
}

static int vnpu_submit_add_waits(struct vnpu_job *job, struct drm_file *file,
				 const struct drm_vnpu_array *array)
{
	struct drm_vnpu_sync *syncs = vnpu_read_syncs(array);
	int ret = 0;
	u32 i;

	if (IS_ERR(syncs))
		return PTR_ERR(syncs);

	for (i = 0; !ret && i < array->count; i++)
		ret = vnpu_submit_add_wait(job, file, &syncs[i]);

	kvfree(syncs);
	return ret;
}

static int vnpu_signal_prepare(struct vnpu_signal *signal, struct drm_file *file,
			       const struct drm_vnpu_sync *sync)
{
	if (sync->flags)
		return -EINVAL;

	signal->syncobj = drm_syncobj_find(file, sync->handle);
	if (!signal->syncobj)
		return -ENOENT;

	signal->point = sync->point;
	if (!signal->point)
		return 0;

	signal->chain = dma_fence_chain_alloc();
	return signal->chain ? 0 : -ENOMEM;
}

static void vnpu_signals_free(struct vnpu_signal *signals, u32 count)
{
	u32 i;

	for (i = 0; i < count && signals[i].syncobj; i++) {
		dma_fence_chain_free(signals[i].chain);
		drm_syncobj_put(signals[i].syncobj);
	}
	kvfree(signals);
}

/* Returns NULL for an empty array. */
static struct vnpu_signal *vnpu_signals_prepare(struct drm_file *file,
						const struct drm_vnpu_array *array)
{
	struct drm_vnpu_sync *syncs = vnpu_read_syncs(array);
	struct vnpu_signal *signals;
	int ret = 0;
	u32 i;

	if (IS_ERR_OR_NULL(syncs))
		return ERR_CAST(syncs);

	signals = kvcalloc(array->count, sizeof(*signals), GFP_KERNEL);
	if (!signals) {
		kvfree(syncs);
		return ERR_PTR(-ENOMEM);
	}

	for (i = 0; !ret && i < array->count; i++)
		ret = vnpu_signal_prepare(&signals[i], file, &syncs[i]);
	kvfree(syncs);

	if (ret) {
		vnpu_signals_free(signals, array->count);
		return ERR_PTR(ret);
	}

	return signals;
}

static void vnpu_signals_install(struct vnpu_signal *signals, u32 count, struct dma_fence *fence)
{
	struct vnpu_signal *signal;

	for (signal = signals; count--; signal++) {
		if (signal->chain)
			drm_syncobj_add_point(signal->syncobj, signal->chain, fence, signal->point);
		else
			drm_syncobj_replace_fence(signal->syncobj, fence);
		signal->chain = NULL;
	}
}

/* Each thread that submits may go one past the limit, which is harmless. */
static int vnpu_submit_wait_for_room(struct vnpu_queue *queue)
{
	u64 next = READ_ONCE(queue->submitted) + 1;

	if (next <= READ_ONCE(queue->completed) + VNPU_QUEUE_MAX_JOBS)
		return 0;

	return wait_event_interruptible(queue->wait,
					vnpu_jobs_reached(queue, next - VNPU_QUEUE_MAX_JOBS));
}

/* On success the job belongs to the scheduler. */
static int vnpu_submit_job(struct vnpu_job *job, struct drm_vnpu_submit *args,
			   struct vnpu_signal *signals)
{
	struct vnpu_queue *queue = job->queue;
	struct vnpu_device *vdev = queue->vdev;
	int ret;

	/* Here, because waking may allocate, and run_job may not. */
	ret = vnpu_pm_get(vdev);
	if (ret)
		return ret;

	guard(mutex)(&queue->submit_lock);

	spin_lock_irq(&vdev->job_lock);
	ret = vnpu_job_commit(job);
	spin_unlock_irq(&vdev->job_lock);
	if (ret) {
		vnpu_pm_put(vdev);
		return ret;
	}

	args->job = job->fence.seqno;
	vnpu_signals_install(signals, args->signals.count, &job->fence);
	drm_sched_job_arm(&job->base);
	drm_sched_entity_push_job(&job->base);
	return 0;
}

static int vnpu_submit(struct vnpu_queue *queue, struct drm_file *file,
		       struct drm_vnpu_submit *args, struct vnpu_signal *signals)
{
	struct vnpu_job *job;
	int ret, idx;

	job = kzalloc(sizeof(*job), GFP_KERNEL_ACCOUNT);
	if (!job)
		return -ENOMEM;

	job->queue = queue;
	job->timed = args->flags & DRM_VNPU_SUBMIT_TIMED;
	job->entry.commands = args->commands;
	job->entry.size = args->size;

	ret = vnpu_watchdog_set_limits(job, args->time_limit_ns) ?:
	      drm_sched_job_init(&job->base, &queue->entity, 1, NULL, file->client_id);
	if (ret)
		goto err_free;

	ret = vnpu_submit_add_waits(job, file, &args->waits);
	if (ret)
		goto err_cleanup;

	if (!drm_dev_enter(&queue->vdev->drm, &idx)) {
		ret = -ENODEV;
		goto err_cleanup;
	}

	ret = vnpu_submit_job(job, args, signals);
	drm_dev_exit(idx);
	if (!ret)
		return 0;

err_cleanup:
	drm_sched_job_cleanup(&job->base);
err_free:
	kfree(job);
	return ret;
}

int vnpu_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_submit *args = data;
	struct vnpu_signal *signals;
	struct vnpu_queue *queue;
	int ret;

	if (args->flags & ~DRM_VNPU_SUBMIT_TIMED || !IS_ALIGNED(args->commands | args->size, 8) ||
	    args->commands > VNPU_VM_END || args->size > VNPU_VM_END - args->commands)
		return -EINVAL;

	queue = vnpu_queue_lookup(file->driver_priv, args->queue_id);
	if (!queue)
		return -ENOENT;

	signals = vnpu_signals_prepare(file, &args->signals);
	if (IS_ERR(signals)) {
		ret = PTR_ERR(signals);
	} else {
		ret = vnpu_submit_wait_for_room(queue) ?: vnpu_submit(queue, file, args, signals);
		vnpu_signals_free(signals, args->signals.count);
	}

	vnpu_queue_put(queue);
	return ret;
}

static int vnpu_queue_wait(struct vnpu_queue *queue, u64 number, ktime_t deadline)
{
	ktime_t timeout = KTIME_MAX;

	if (deadline != KTIME_MAX) {
		ktime_t now = ktime_get();

		if (deadline <= now)
			return vnpu_jobs_reached(queue, number) ? 0 : -ETIME;
		timeout = ktime_sub(deadline, now);
	}

	return wait_event_interruptible_hrtimeout(queue->wait, vnpu_jobs_reached(queue, number),
						  timeout);
}

int vnpu_queue_wait_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_queue_wait *args = data;
	struct vnpu_queue *queue;
	int ret = -EINVAL;

	if (args->flags || args->pad)
		return -EINVAL;

	queue = vnpu_queue_lookup(file->driver_priv, args->queue_id);
	if (!queue)
		return -ENOENT;

	if (args->job <= READ_ONCE(queue->submitted))
		ret = vnpu_queue_wait(queue, args->job, args->deadline_ns);

	if (!ret) {
		scoped_guard(spinlock_irq, &queue->vdev->job_lock)
			args->error = vnpu_jobs_error(queue, args->job);
		if (args->error == -ENODEV)
			ret = -ENODEV;
	}

	vnpu_queue_put(queue);
	return ret;
}
