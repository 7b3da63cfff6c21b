// SPDX-License-Identifier: GPL-2.0-only
/* Stands in for the blocks that the page tables and the allocator call. */

#include <kunit/device.h>
#include <linux/dma-mapping.h>

#include "vnpu_fake.h"
#include "vnpu_hw.h"
#include "vnpu_recovery.h"

#include "vnpu_extent.c"

static struct vnpu_fake *to_vnpu_fake(struct vnpu_device *vdev)
{
	return container_of(vdev, struct vnpu_fake, vdev);
}

struct vnpu_fake *vnpu_fake_device(struct kunit *test)
{
	struct vnpu_fake *fake = kunit_kzalloc(test, sizeof(*fake), GFP_KERNEL);
	struct device *dev = kunit_device_register(test, "vnpu-fake");

	KUNIT_ASSERT_NOT_NULL(test, fake);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	KUNIT_ASSERT_EQ(test, dma_coerce_mask_and_coherent(dev, DMA_BIT_MASK(64)), 0);

	fake->vdev.drm.dev = dev;
	fake->reservations_left = UINT_MAX;
	return fake;
}

static void vnpu_fake_free_extents(void *bo)
{
	kvfree(((struct vnpu_bo *)bo)->extents);
}

struct vnpu_bo *vnpu_fake_bo(struct kunit *test, struct vnpu_fake *fake, u64 size)
{
	struct vnpu_bo *bo = kunit_kzalloc(test, sizeof(*bo), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, bo);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, vnpu_fake_free_extents, bo), 0);

	bo->base.dev = &fake->vdev.drm;
	bo->base.size = size;
	bo->placement = DRM_VNPU_PLACEMENT_VRAM;
	INIT_LIST_HEAD(&bo->blocks);
	return bo;
}

int vnpu_sysmem_reserve(struct vnpu_device *vdev, u64 size)
{
	struct vnpu_fake *fake = to_vnpu_fake(vdev);

	if (!fake->reservations_left)
		return -ENOMEM;

	fake->reservations_left--;
	fake->reserved += size;
	return 0;
}

void vnpu_sysmem_unreserve(struct vnpu_device *vdev, u64 size)
{
	to_vnpu_fake(vdev)->reserved -= size;
}

int vnpu_hw_invalidate(struct vnpu_device *vdev, u32 space)
{
	struct vnpu_fake *fake = to_vnpu_fake(vdev);

	fake->invalidations++;
	fake->reserved_at_invalidation = fake->reserved;
	return fake->mmu_hangs ? -EIO : 0;
}

int vnpu_hw_set_root(struct vnpu_device *vdev, u32 space, u64 entry)
{
	to_vnpu_fake(vdev)->root = entry;
	return 0;
}

int vnpu_hw_clear_vram(struct vnpu_device *vdev, u64 offset, u64 size)
{
	return 0;
}

bool vnpu_hw_discard_vram(struct vnpu_device *vdev, u64 offset, u64 size)
{
	to_vnpu_fake(vdev)->discarded |= GENMASK((offset + size - 1) / VNPU_LARGE_PAGE_SIZE,
						 offset / VNPU_LARGE_PAGE_SIZE);
	return true;
}

void vnpu_recover(struct vnpu_device *vdev, const char *reason)
{
	to_vnpu_fake(vdev)->recoveries++;
}

MODULE_DESCRIPTION("KUnit tests for the vnpu driver");
MODULE_LICENSE("GPL");
