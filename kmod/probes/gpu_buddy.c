// SPDX-License-Identifier: GPL-2.0-only
/* The buddy allocator has moved out of DRM and changed its prefix. */

#include <linux/gpu_buddy.h>

static_assert(sizeof(struct gpu_buddy));
