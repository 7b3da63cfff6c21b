/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_COMPAT_H
#define VNPU_COMPAT_H

/* The newest kernel's interfaces on top of older ones. Kbuild makes vnpu_probes.h. */

#include <drm/gpu_scheduler.h>

#include "vnpu_probes.h"

#ifndef VNPU_HAVE_SCHED_INIT_ARGS
struct drm_sched_init_args {
	const struct drm_sched_backend_ops *ops;
	struct workqueue_struct *submit_wq;
	u32 num_rqs;
	u32 credit_limit;
	long timeout;
	const char *name;
	struct device *dev;
};

static inline int vnpu_compat_sched_init(struct drm_gpu_scheduler *sched,
					 const struct drm_sched_init_args *args)
{
	return drm_sched_init(sched, args->ops, args->submit_wq, args->num_rqs, args->credit_limit,
			      0, args->timeout, NULL, NULL, args->name, args->dev);
}

#define drm_sched_init vnpu_compat_sched_init
#endif

#ifndef VNPU_HAVE_SCHED_JOB_CLIENT_ID
static inline int vnpu_compat_sched_job_init(struct drm_sched_job *job,
					     struct drm_sched_entity *entity, u32 credits,
					     void *owner, u64 client_id)
{
	return drm_sched_job_init(job, entity, credits, owner);
}

#define drm_sched_job_init vnpu_compat_sched_job_init
#endif

#endif
