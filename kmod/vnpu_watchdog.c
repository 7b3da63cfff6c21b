// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Limits on jobs
 *
 * The firmware keeps one limit for each job: on its run time if someone has set
 * one, and otherwise on its time without progress. No wall-clock time would do as
 * a default, since a healthy job's depends on its size and on the host's load.
 *
 * The watchdog keeps the wall-clock limit, if there is one, and stands behind a
 * firmware that answers requests but neither runs a job nor ends it. drm_sched's
 * timer would run on through a stall, a reset or a suspend, and blame whichever
 * job was waiting.
 */

#include <linux/math64.h>

#include "vnpu_fw.h"
#include "vnpu_job.h"
#include "vnpu_params.h"
#include "vnpu_queue.h"
#include "vnpu_watchdog.h"

/* How late the firmware may be in running a job or ending it, in its time-outs. */
#define VNPU_WATCHDOG_GRACE	20

/* How much more of an engine one queue can get than another. */
#define VNPU_PRIORITY_RANGE	64

int vnpu_watchdog_set_limits(struct vnpu_job *job, u64 requested_ns)
{
	u64 limit_ns = requested_ns ?: vnpu_time_limit_ns();

	job->wall_limit_ns = vnpu_wall_limit_ns();
	if (job->wall_limit_ns && requested_ns > job->wall_limit_ns)
		return -ERANGE;

	/* The bits beside the flag hold 292 years. */
	if (limit_ns)
		job->entry.time_limit_ns = min(limit_ns, ~VNPU_FW_HANG_LIMIT);
	else
		job->entry.time_limit_ns = VNPU_FW_HANG_LIMIT | vnpu_hang_limit_ns();
	return 0;
}

/* Returns whether the job that is first in the ring was also first at the last call. */
bool vnpu_watchdog_follow(struct vnpu_queue *queue)
{
	struct vnpu_job *first;

	lockdep_assert_held(&queue->vdev->control_lock);

	vnpu_jobs_update(queue);
	if (queue->completed >= queue->pushed)
		return false;

	first = list_first_entry(&queue->jobs, struct vnpu_job, link);
	if (first->fence.seqno == queue->watch.job)
		return true;

	queue->watch = (struct vnpu_watch) {
		.job = first->fence.seqno,
		.limit_ns = first->entry.time_limit_ns & ~VNPU_FW_HANG_LIMIT,
		.wall_limit_ns = first->wall_limit_ns,
	};
	return false;
}

/* A job is charged only its share of the time, or a client with many queues could fail it. */
static void vnpu_watchdog_charge(struct vnpu_queue *queue, u64 elapsed_ns)
{
	u64 progress = READ_ONCE(queue->status->progress);
	u64 run_time = READ_ONCE(queue->status->run_time);
	struct vnpu_watch *watch = &queue->watch;
	unsigned int rivals = 0, strangers = 0;
	struct vnpu_queue *other;

	list_for_each_entry(other, &queue->vdev->busy_queues, busy_link) {
		rivals += other != queue;
		strangers += other->client != queue->client;
	}

	watch->wall_ns += div_u64(elapsed_ns, 1 + strangers);
	if (progress == watch->progress && run_time == watch->run_time)
		watch->neglect_ns += div_u64(elapsed_ns, 1 + rivals * VNPU_PRIORITY_RANGE);
	else
		watch->neglect_ns = 0;

	watch->progress = progress;
	watch->run_time = run_time;
}

static bool vnpu_watchdog_is_overdue(struct vnpu_queue *queue, u64 elapsed_ns)
{
	u64 grace_ns = (u64)READ_ONCE(vnpu_params.firmware_timeout_ms) * NSEC_PER_MSEC *
		       VNPU_WATCHDOG_GRACE;
	const struct vnpu_watch *watch = &queue->watch;

	if (!vnpu_watchdog_follow(queue))
		return false;

	vnpu_watchdog_charge(queue, elapsed_ns);
	if (watch->killed || (watch->wall_limit_ns && watch->wall_ns >= watch->wall_limit_ns))
		return true;

	return !vnpu_params.debug_mode &&
	       (watch->neglect_ns > grace_ns || watch->run_time > watch->limit_ns + grace_ns);
}

/*
 * @elapsed_ns is for how long the firmware has worked since the last call. After an
 * error, the device must be reset.
 */
int vnpu_watchdog_check(struct vnpu_device *vdev, u64 elapsed_ns)
{
	struct vnpu_queue *queue;
	int ret;

	lockdep_assert_held(&vdev->control_lock);

	list_for_each_entry(queue, &vdev->queues, link) {
		bool overdue;

		scoped_guard(spinlock_irq, &vdev->job_lock)
			overdue = vnpu_watchdog_is_overdue(queue, elapsed_ns);
		if (!overdue)
			continue;
		if (queue->watch.killed)
			return -ETIMEDOUT;

		queue->watch.killed = true;
		ret = vnpu_fw_queue_request(vdev, VNPU_FW_KILL_QUEUE, queue->number);
		if (ret)
			return ret;
	}

	return 0;
}
