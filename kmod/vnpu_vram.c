// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: VRAM
 *
 * Ranges come from drm_mm, whose nodes the caller allocates. The buddy allocator
 * of Linux 6.12 allocates as it splits a block, and if that fails it corrupts its
 * free lists and later hits a BUG_ON().
 */

#include <linux/io.h>

#include <drm/drm_managed.h>

#include "vnpu_bo.h"
#include "vnpu_hw.h"

struct vnpu_vram_block {
	struct drm_mm_node node;
	struct list_head link; /* in vnpu_bo.blocks */
};

static void vnpu_vram_fini(struct drm_device *drm, void *vram)
{
	drm_mm_takedown(vram);
}

int vnpu_vram_init(struct vnpu_device *vdev)
{
	resource_size_t start = pci_resource_start(vnpu_pci_dev(vdev), VNPU_BAR_VRAM);
	u64 size = vdev->properties.vram_size;
	struct device *dev = vdev->drm.dev;

	if (!devm_request_mem_region(dev, start, size, DRM_VNPU_DRIVER_NAME))
		return dev_err_probe(dev, -EBUSY, "cannot claim the VRAM BAR\n");

	drm_mm_init(&vdev->memory.vram, 0, size);
	return devm_arch_io_reserve_memtype_wc(dev, start, size) ?:
	       drmm_add_action_or_reset(&vdev->drm, vnpu_vram_fini, &vdev->memory.vram);
}

u64 vnpu_vram_used(struct vnpu_device *vdev)
{
	guard(mutex)(&vdev->memory.vram_lock);
	return vdev->memory.vram_used;
}

/* Finds room for @size bytes, or else for as large a part of them as halving comes to. */
static int vnpu_vram_place(struct drm_mm *vram, struct drm_mm_node *node, u64 size)
{
	for (; size; size = PAGE_ALIGN_DOWN(size / 2)) {
		if (size >= VNPU_LARGE_PAGE_SIZE &&
		    !drm_mm_insert_node_generic(vram, node, size, VNPU_LARGE_PAGE_SIZE, 0,
						DRM_MM_INSERT_BEST))
			return 0;
		if (!drm_mm_insert_node(vram, node, size))
			return 0;
	}

	return -ENOMEM;
}

/* One block if at all possible: the device has to stage what straddles two extents. */
static int vnpu_vram_alloc_blocks(struct vnpu_bo *bo)
{
	struct vnpu_device *vdev = vnpu_bo_device(bo);
	struct vnpu_memory *memory = &vdev->memory;
	u64 left = bo->base.size;

	guard(mutex)(&memory->vram_lock);

	if (left > vdev->properties.vram_size - memory->vram_used)
		return -ENOMEM;

	while (left) {
		struct vnpu_vram_block *block = kzalloc(sizeof(*block), GFP_KERNEL_ACCOUNT);

		if (!block || vnpu_vram_place(&memory->vram, &block->node, left)) {
			kfree(block);
			return -ENOMEM;
		}

		list_add_tail(&block->link, &bo->blocks);
		memory->vram_used += block->node.size;
		left -= block->node.size;
		cond_resched();
	}

	return 0;
}

/* The memory still holds its last owner's data. After a failure too, call vnpu_vram_free(). */
int vnpu_vram_alloc(struct vnpu_bo *bo)
{
	struct vnpu_vram_block *block;
	int ret;

	ret = vnpu_vram_alloc_blocks(bo) ?:
	      vnpu_bo_alloc_extents(bo, list_count_nodes(&bo->blocks));
	if (ret)
		return ret;

	list_for_each_entry(block, &bo->blocks, link)
		vnpu_bo_append_extent(bo, block->node.start, block->node.size);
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
	struct vnpu_vram_block *block, *next;

	guard(mutex)(&memory->vram_lock);

	list_for_each_entry_safe(block, next, &bo->blocks, link) {
		memory->vram_used -= block->node.size;
		drm_mm_remove_node(&block->node);
		kfree(block);
	}
}
