// SPDX-License-Identifier: GPL-2.0-only
/* drm_gpuvm_sm_map() takes the mapping in a structure. */

#include <drm/drm_gpuvm.h>

static_assert(sizeof(struct drm_gpuvm_map_req));
