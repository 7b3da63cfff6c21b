// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Jobs and fences
 *
 * A job is numbered at submit, pushed into the ring when drm_sched runs it, and
 * retired when the status page shows it complete, or when the driver gives up on
 * it. Retiring signals its fence and drops its power reference.
 *
 * User space gets the job's own fence, not drm_sched's. A scheduler's fence points
 * to its scheduler, which dies with the queue, and that of a cancelled job waits
 * for the job's dependencies. This one points to nothing but the module, which it
 * pins, and signals as soon as the queue closes.
 */

#include <linux/module.h>

#include <drm/drm_print.h>

#include "vnpu_client.h"
#include "vnpu_hw.h"
#include "vnpu_job.h"
#include "vnpu_pm.h"
#include "vnpu_queue.h"
#include "vnpu_recovery.h"
#include "vnpu_trace.h"
#include "vnpu_vm.h"

/* A job that crashes the firmware before it is seen to start must still end. */
#define VNPU_JOB_MAX_RESETS	8

static const char *vnpu_fence_driver_name(struct dma_fence *fence)
{
	return DRM_VNPU_DRIVER_NAME;
}

static const char *vnpu_fence_timeline_name(struct dma_fence *fence)
{
	return "queue";
}

static void vnpu_fence_release(struct dma_fence *fence)
{
	struct vnpu_job *job = container_of(fence, struct vnpu_job, fence);

	kfree_rcu(job, fence.rcu);
	module_put(THIS_MODULE);
}

static const struct dma_fence_ops vnpu_fence_ops = {
	.get_driver_name = vnpu_fence_driver_name,
	.get_timeline_name = vnpu_fence_timeline_name,
	.release = vnpu_fence_release,
	VNPU_COMPAT_FENCE_OPS
};

/* The error with which a completed job's fence signalled. */
int vnpu_jobs_error(const struct vnpu_queue *queue, u64 number)
{
	if (queue->close_error && number > queue->closed_after)
		return queue->close_error;
	if (!queue->first_failed || number < queue->first_failed)
		return 0;
	if (number > queue->first_failed || queue->fault.queue != queue->number)
		return -ECANCELED;

	switch (queue->fault.cause) {
	case VNPU_FAULT_TIME_LIMIT:
	case VNPU_FAULT_KILLED:
		return -ETIME;
	case VNPU_FAULT_RESET:
		return -EIO;
	default:
		return -EFAULT;
	}
}

static void vnpu_jobs_retire(struct vnpu_queue *queue, u64 last)
{
	while (queue->completed < last) {
		struct vnpu_job *job = list_first_entry(&queue->jobs, struct vnpu_job, link);
		int error = vnpu_jobs_error(queue, ++queue->completed);

		trace_vnpu_job_done(queue, queue->completed, error);
		list_del(&job->link);
		if (error)
			dma_fence_set_error(&job->fence, error);
		dma_fence_signal(&job->fence);
		dma_fence_put(&job->fence);
		vnpu_pm_put(queue->vdev);
	}

	if (queue->completed >= queue->pushed)
		list_del_init(&queue->busy_link);

	if (queue->completed >= queue->wake_at) {
		queue->wake_at = U64_MAX;
		wake_up_all(&queue->wait);
	}
}

/* Records that the queue has failed, for the reason in its @fault, and bans its address space. */
static void vnpu_jobs_fail(struct vnpu_queue *queue, u64 first_failed)
{
	struct vnpu_vm *vm = queue->vm;

	queue->first_failed = first_failed;

	if (!vm->banned) {
		vm->banned = true;
		vm->fault = queue->fault;
		trace_vnpu_fault(queue, &queue->fault);
		drm_dbg(&queue->vdev->drm, "banning address space %u: %s at %#llx\n",
			vm->space.number, vnpu_fault_cause_text(vm->fault.cause),
			vm->fault.address);
	}

	if (vm->fault.queue == queue->number)
		vm->guilty_queue_id = queue->id;
}

static void vnpu_jobs_account(u64 *queue_ns, u64 *client_ns, u64 reported_ns)
{
	if (reported_ns > *queue_ns) {
		WRITE_ONCE(*client_ns, *client_ns + (reported_ns - *queue_ns));
		*queue_ns = reported_ns;
	}
}

/* Catches up with the status page. */
void vnpu_jobs_update(struct vnpu_queue *queue)
{
	const struct vnpu_queue_status *status = queue->status;
	struct vnpu_device *vdev = queue->vdev;
	u64 completed, first_failed;

	lockdep_assert_held(&vdev->job_lock);

	if (queue->close_error)
		return;

	completed = READ_ONCE(status->completed);
	dma_rmb();
	first_failed = queue->first_failed ? 0 : READ_ONCE(status->first_failed);

	if (completed < queue->completed || completed > queue->pushed ||
	    (first_failed && (first_failed <= queue->completed ||
			      first_failed > queue->pushed + 1))) {
		if (!vdev->recovery.bad_status)
			vnpu_monitor_kick(vdev);
		WRITE_ONCE(vdev->recovery.bad_status, true);
		return;
	}

	if (first_failed) {
		dma_rmb();
		queue->fault = status->fault;
		vnpu_jobs_fail(queue, first_failed);
	}

	vnpu_jobs_account(&queue->compute_ns, &queue->client->compute_ns,
			  READ_ONCE(status->compute_ns));
	vnpu_jobs_account(&queue->copy_ns, &queue->client->copy_ns, READ_ONCE(status->copy_ns));
	vnpu_jobs_retire(queue, completed);
}

/* Catches up with every queue that has jobs in its ring. Any context may call this. */
void vnpu_jobs_poll(struct vnpu_device *vdev)
{
	struct vnpu_queue *queue, *next;
	unsigned long flags;

	spin_lock_irqsave(&vdev->job_lock, flags);
	list_for_each_entry_safe(queue, next, &vdev->busy_queues, busy_link)
		vnpu_jobs_update(queue);
	spin_unlock_irqrestore(&vdev->job_lock, flags);
}

/* The condition of a sleep on the queue: whether job @number is complete. */
bool vnpu_jobs_reached(struct vnpu_queue *queue, u64 number)
{
	bool reached;

	spin_lock_irq(&queue->vdev->job_lock);
	if (queue->completed < number)
		vnpu_jobs_update(queue);
	reached = queue->completed >= number;
	if (!reached)
		queue->wake_at = min(queue->wake_at, number);
	spin_unlock_irq(&queue->vdev->job_lock);
	return reached;
}

/* Writes the status page in the firmware's stead, in the order that pollers expect. */
static void vnpu_jobs_publish(struct vnpu_queue *queue, u64 completed, u64 started)
{
	struct vnpu_queue_status *status = queue->status;

	status->fault = queue->fault;
	dma_wmb();
	WRITE_ONCE(status->first_failed, queue->first_failed);
	WRITE_ONCE(status->started, started);
	WRITE_ONCE(status->run_time, 0);
	dma_wmb();
	WRITE_ONCE(status->completed, completed);
}

/* Fails every unfinished job with @error and refuses more. The device has let go of the queue. */
void vnpu_jobs_close(struct vnpu_queue *queue, int error)
{
	vnpu_jobs_update(queue);
	if (queue->close_error)
		return;

	queue->closed_after = queue->completed;
	WRITE_ONCE(queue->close_error, error);

	if (!queue->first_failed && (error == -ENODEV || queue->completed < queue->submitted)) {
		queue->first_failed = queue->completed + 1;
		queue->fault.queue = queue->number;
		queue->fault.cause = error == -ENODEV ? VNPU_FAULT_DEVICE_LOST : VNPU_FAULT_KILLED;
	}

	vnpu_jobs_publish(queue, queue->submitted, queue->submitted);
	vnpu_jobs_retire(queue, queue->submitted);
}

void vnpu_jobs_abandon(struct vnpu_device *vdev)
{
	struct vnpu_queue *queue;

	spin_lock_irq(&vdev->job_lock);
	list_for_each_entry(queue, &vdev->queues, link)
		vnpu_jobs_close(queue, -ENODEV);
	spin_unlock_irq(&vdev->job_lock);
}

static bool vnpu_jobs_interrupted(struct vnpu_queue *queue)
{
	bool stuck = vnpu_watchdog_follow(queue);

	if (queue->saved || queue->first_failed || queue->pushed == queue->completed)
		return false;

	return READ_ONCE(queue->status->started) != queue->completed ||
	       READ_ONCE(queue->status->completed) != queue->completed ||
	       (stuck && (queue->watch.killed || ++queue->watch.resets >= VNPU_JOB_MAX_RESETS));
}

/*
 * Between a reset and the next boot: fails the jobs that cannot go on, and makes
 * the status pages, from which the firmware will start, agree with the driver.
 */
void vnpu_jobs_settle(struct vnpu_device *vdev)
{
	struct vnpu_queue *queue;

	spin_lock_irq(&vdev->job_lock);

	list_for_each_entry(queue, &vdev->queues, link) {
		if (vnpu_jobs_interrupted(queue)) {
			queue->fault.cause = VNPU_FAULT_RESET;
			queue->fault.queue = queue->number;
			vnpu_jobs_fail(queue, queue->completed + 1);
		}
	}

	list_for_each_entry(queue, &vdev->queues, link) {
		if (queue->vm->banned) {
			if (!queue->first_failed) {
				queue->fault = queue->vm->fault;
				vnpu_jobs_fail(queue, queue->completed + 1);
			}
			queue->saved = false;
			vnpu_jobs_publish(queue, queue->pushed, queue->pushed);
			vnpu_jobs_retire(queue, queue->pushed);
		} else if (!queue->saved) {
			vnpu_jobs_publish(queue, queue->completed, queue->completed);
		}
	}

	WRITE_ONCE(vdev->recovery.bad_status, false);

	spin_unlock_irq(&vdev->job_lock);
}

static void vnpu_jobs_ring_doorbell(struct vnpu_queue *queue)
{
	vnpu_write(queue->vdev, VNPU_REG_DOORBELL(queue->number), lower_32_bits(queue->pushed));
}

/* From here until vnpu_jobs_go_live(), jobs only gather in the rings. */
void vnpu_jobs_hold(struct vnpu_device *vdev)
{
	struct vnpu_queue *queue;

	spin_lock_irq(&vdev->job_lock);
	list_for_each_entry(queue, &vdev->queues, link)
		queue->live = false;
	spin_unlock_irq(&vdev->job_lock);
}

void vnpu_jobs_go_live(struct vnpu_queue *queue)
{
	spin_lock_irq(&queue->vdev->job_lock);
	queue->live = true;
	if (queue->pushed > queue->completed)
		vnpu_jobs_ring_doorbell(queue);
	spin_unlock_irq(&queue->vdev->job_lock);
}

/**
 * vnpu_job_commit() - Give a job its number and its fence.
 * @job: A job that is ready to be armed. It takes over a power reference.
 *
 * This is a submit's last chance to fail. On success the fence has one reference for
 * the queue's list, and one that passes to the scheduler with the job.
 *
 * Return: 0, or a negative error if the queue takes no more jobs.
 */
int vnpu_job_commit(struct vnpu_job *job)
{
	struct vnpu_queue *queue = job->queue;

	lockdep_assert_held(&queue->submit_lock);
	lockdep_assert_held(&queue->vdev->job_lock);

	if (queue->close_error)
		return queue->close_error == -ENODEV ? -ENODEV : -ENOENT;

	if (READ_ONCE(queue->status->first_failed))
		vnpu_jobs_update(queue);
	if (queue->vm->banned)
		return -ECANCELED;

	__module_get(THIS_MODULE);
	kref_get(&queue->refcount);
	spin_lock_init(&job->fence_lock);
	WRITE_ONCE(queue->submitted, queue->submitted + 1);
	dma_fence_init64(&job->fence, &vnpu_fence_ops, &job->fence_lock, queue->fence_context,
			 queue->submitted);
	dma_fence_get(&job->fence);
	list_add_tail(&job->link, &queue->jobs);
	trace_vnpu_job_submit(queue, job);
	return 0;
}

static void vnpu_job_push(struct vnpu_job *job)
{
	struct vnpu_queue *queue = job->queue;

	trace_vnpu_job_run(queue, job);
	if (job->timed)
		job->entry.host_time = ktime_get_ns();
	queue->pushed = job->fence.seqno;
	queue->ring[queue->pushed % VNPU_QUEUE_RING_ENTRIES] = job->entry;
	if (list_empty(&queue->busy_link))
		list_add_tail(&queue->busy_link, &queue->vdev->busy_queues);
	if (queue->live)
		vnpu_jobs_ring_doorbell(queue);
}

static struct dma_fence *vnpu_job_run(struct drm_sched_job *base)
{
	struct vnpu_job *job = container_of(base, struct vnpu_job, base);
	struct vnpu_queue *queue = job->queue;
	bool cookie = dma_fence_begin_signalling();

	job->ran = true;
	atomic_inc(&queue->unfreed);

	spin_lock_irq(&queue->vdev->job_lock);
	if (!queue->close_error)
		vnpu_job_push(job);
	spin_unlock_irq(&queue->vdev->job_lock);

	dma_fence_end_signalling(cookie);
	return dma_fence_get(&job->fence);
}

/* For a job that never ran, this can come after its file and its device are gone. */
static void vnpu_job_free(struct drm_sched_job *base)
{
	struct vnpu_job *job = container_of(base, struct vnpu_job, base);
	struct vnpu_queue *queue = job->queue;

	drm_sched_job_cleanup(base);
	if (job->ran && atomic_dec_and_test(&queue->unfreed) && READ_ONCE(queue->close_error))
		wake_up_all(&queue->wait);
	vnpu_queue_put(queue);
	dma_fence_put(&job->fence);
}

const struct drm_sched_backend_ops vnpu_sched_ops = {
	.run_job = vnpu_job_run,
	.free_job = vnpu_job_free,
};
