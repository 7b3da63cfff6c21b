// SPDX-License-Identifier: GPL-2.0-only
/* Device memory, from the buddy allocator. */

#include <linux/io.h>

#include <drm/drm_managed.h>

#include "vnpu_bo.h"
#include "vnpu_hw.h"

static void vnpu_vram_fini(struct drm_device *drm, void *buddy)
{
	gpu_buddy_fini(buddy);
}

int vnpu_vram_init(struct vnpu_device *vdev)
{
	resource_size_t start = pci_resource_start(vnpu_pci_dev(vdev), VNPU_BAR_VRAM);
	u64 size = vdev->properties.vram_size;
	struct device *dev = vdev->drm.dev;

	if (!devm_request_mem_region(dev, start, size, DRM_VNPU_DRIVER_NAME))
		return dev_err_probe(dev, -EBUSY, "cannot claim the VRAM BAR\n");

	return devm_arch_io_reserve_memtype_wc(dev, start, size) ?:
	       gpu_buddy_init(&vdev->memory.vram, size, PAGE_SIZE) ?:
	       drmm_add_action_or_reset(&vdev->drm, vnpu_vram_fini, &vdev->memory.vram);
}

u64 vnpu_vram_used(struct vnpu_device *vdev)
{
	guard(mutex)(&vdev->memory.vram_lock);
	return vdev->memory.vram.size - vdev->memory.vram.avail;
}

static int vnpu_vram_alloc_blocks(struct vnpu_bo *bo)
{
	struct vnpu_memory *memory = &vnpu_bo_device(bo)->memory;
	struct gpu_buddy *buddy = &memory->vram;
	u64 size = bo->base.size;

	guard(mutex)(&memory->vram_lock);

	if (size > buddy->avail)
		return -ENOMEM;

	/* The device works in place within an extent, and has to stage what straddles two. */
	if (!gpu_buddy_alloc_blocks(buddy, 0, buddy->size, size, PAGE_SIZE, &bo->blocks,
				    GPU_BUDDY_CONTIGUOUS_ALLOCATION))
		return 0;

	if (!gpu_buddy_alloc_blocks(buddy, 0, buddy->size, size, PAGE_SIZE, &bo->blocks, 0))
		return 0;

	return -ENOMEM;
}

/* The memory still holds its last owner's data. */
int vnpu_vram_alloc(struct vnpu_bo *bo)
{
	struct gpu_buddy *buddy = &vnpu_bo_device(bo)->memory.vram;
	struct gpu_buddy_block *block;
	int ret;

	ret = vnpu_vram_alloc_blocks(bo) ?:
	      vnpu_bo_alloc_extents(bo, list_count_nodes(&bo->blocks));
	if (ret)
		return ret;

	list_for_each_entry(block, &bo->blocks, link)
		vnpu_bo_append_extent(bo, gpu_buddy_block_offset(block),
				      gpu_buddy_block_size(buddy, block));
	return 0;
}

int vnpu_vram_clear(struct vnpu_bo *bo)
{
	size_t i;
	int ret = 0;

	for (i = 0; !ret && i < bo->extent_count; i++)
		ret = vnpu_hw_clear_vram(vnpu_bo_device(bo), bo->extents[i].address,
					 bo->extents[i].size);
	return ret;
}

void vnpu_vram_free(struct vnpu_bo *bo)
{
	struct vnpu_memory *memory = &vnpu_bo_device(bo)->memory;

	guard(mutex)(&memory->vram_lock);
	gpu_buddy_free_list(&memory->vram, &bo->blocks, 0);
}
