/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_PARAMS_H
#define VNPU_PARAMS_H

#include <linux/compiler.h>
#include <linux/time64.h>

/* The module's parameters, described in vnpu_drv.c. Most can change at any time. */
struct vnpu_params {
	char *firmware;
	unsigned int job_hang_limit_ms;
	unsigned int job_time_limit_ms;
	unsigned int job_wall_limit_ms;
	unsigned int heartbeat_ms;
	unsigned int firmware_timeout_ms;
	unsigned int client_memory_limit_mb;
	bool debug_mode;
	bool dri_nodes;
};

extern struct vnpu_params vnpu_params;

/* Each of these returns 0 for no limit. */

static inline u64 vnpu_time_limit_ns(void)
{
	return (u64)READ_ONCE(vnpu_params.job_time_limit_ms) * NSEC_PER_MSEC;
}

static inline u64 vnpu_wall_limit_ns(void)
{
	return (u64)READ_ONCE(vnpu_params.job_wall_limit_ms) * NSEC_PER_MSEC;
}

static inline u64 vnpu_hang_limit_ns(void)
{
	if (vnpu_params.debug_mode)
		return 0;

	return (u64)READ_ONCE(vnpu_params.job_hang_limit_ms) * NSEC_PER_MSEC;
}

static inline u64 vnpu_client_memory_limit(void)
{
	return (u64)READ_ONCE(vnpu_params.client_memory_limit_mb) << 20;
}

#endif
