// SPDX-License-Identifier: GPL-2.0-only
/* A buffer's memory as the device sees it: a list of contiguous pieces. */

#include <linux/slab.h>

#include "vnpu_bo.h"

int vnpu_bo_alloc_extents(struct vnpu_bo *bo, size_t capacity)
{
	bo->extents = kvmalloc_array(capacity, sizeof(*bo->extents),
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	return bo->extents ? 0 : -ENOMEM;
}

/* Adds the buffer's next piece, joining it to the last if they touch. */
void vnpu_bo_append_extent(struct vnpu_bo *bo, u64 address, u64 size)
{
	u64 offset = 0;

	if (bo->extent_count) {
		struct vnpu_extent *last = &bo->extents[bo->extent_count - 1];

		if (last->address + last->size == address) {
			last->size += size;
			return;
		}
		offset = last->offset + last->size;
	}

	bo->extents[bo->extent_count++] = (struct vnpu_extent) { offset, address, size };
}

/* @offset must be inside the buffer. */
const struct vnpu_extent *vnpu_bo_find_extent(const struct vnpu_bo *bo, u64 offset)
{
	size_t low = 0, high = bo->extent_count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (bo->extents[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}

	return &bo->extents[low];
}
