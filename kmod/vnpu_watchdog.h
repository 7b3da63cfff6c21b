/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_WATCHDOG_H
#define VNPU_WATCHDOG_H

#include <linux/types.h>

struct vnpu_device;
struct vnpu_job;
struct vnpu_queue;

/**
 * struct vnpu_watch - What is known of the job that is first in a ring.
 * @job: Its number.
 * @limit_ns: The limit that the firmware should keep; 0 for none.
 * @wall_limit_ns: For how long it may be first in the ring; 0 for no limit.
 * @wall_ns: For how long it has been.
 * @progress: As on the status page, at the last look.
 * @run_time: Likewise.
 * @neglect_ns: For how long neither has changed.
 * @resets: How many resets it has sat through.
 * @killed: The firmware was told to stop it.
 */
struct vnpu_watch {
	u64 job;
	u64 limit_ns;
	u64 wall_limit_ns;
	u64 wall_ns;
	u64 progress;
	u64 run_time;
	u64 neglect_ns;
	unsigned int resets;
	bool killed;
};

int vnpu_watchdog_set_limits(struct vnpu_job *job, u64 requested_ns);

/* This needs control_lock and job_lock. */
bool vnpu_watchdog_follow(struct vnpu_queue *queue);

/* This needs control_lock. */
int vnpu_watchdog_check(struct vnpu_device *vdev, u64 elapsed_ns);

#endif
