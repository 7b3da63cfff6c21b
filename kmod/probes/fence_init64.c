// SPDX-License-Identifier: GPL-2.0-only
/* A fence, and not its operations, says that its number has 64 bits. */

#include <linux/dma-fence.h>

static_assert(sizeof(typeof(dma_fence_init64) *));
