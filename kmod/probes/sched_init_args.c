// SPDX-License-Identifier: GPL-2.0-only
/* drm_sched_init() takes its arguments in a structure. */

#include <drm/gpu_scheduler.h>

static_assert(sizeof(struct drm_sched_init_args));
