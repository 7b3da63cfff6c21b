// SPDX-License-Identifier: GPL-2.0-only
/* drm_print_memory_stats() prints what is active only if it is asked to. */

#include <drm/drm_gem.h>

static_assert(DRM_GEM_OBJECT_ACTIVE);
