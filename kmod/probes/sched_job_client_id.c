// SPDX-License-Identifier: GPL-2.0-only
/* drm_sched_job_init() takes the id of the DRM client. */

#include <drm/gpu_scheduler.h>

static_assert(sizeof(drm_sched_job_init(NULL, NULL, 1, NULL, 0)));
