// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: VRAM
 *
 * Ranges come from drm_mm, whose nodes the caller allocates. The buddy allocator
 * of Linux 6.12 allocates as it splits a block, and if that fails it corrupts its
 * free lists and later hits a BUG_ON().
 *
 * The host backs VRAM as it is used, and takes back the large pages that we discard.
 * That waits a little after a free, so that a buffer that is made again and again
 * does not fault a page in each time.
 */

#include <linux/bitmap.h>
#include <linux/io.h>
#include <linux/log2.h>
#include <linux/sizes.h>

#include <drm/drm_managed.h>

#include <vnpu/hw/page_table.h>

#include "vnpu_bo.h"
#include "vnpu_hw.h"
#include "vnpu_pm.h"

#define VNPU_DISCARD_DELAY_MS	200

/* In large pages: the most in one go, and the least for which to wake the device. */
#define VNPU_DISCARD_MAX	(VNPU_CLEAR_MAX_SIZE / VNPU_LARGE_PAGE_SIZE)
#define VNPU_DISCARD_WAKE	(SZ_32M / VNPU_LARGE_PAGE_SIZE)

struct vnpu_vram_block {
	struct drm_mm_node node;
	struct list_head link; /* in vnpu_bo.blocks */
};

static unsigned long vnpu_vram_large_pages(struct vnpu_device *vdev)
{
	return DIV_ROUND_UP_ULL(vdev->properties.vram_size, VNPU_LARGE_PAGE_SIZE);
}

/* Whether something was freed in the large page, and nothing is left in it. */
static bool vnpu_vram_can_discard(struct vnpu_device *vdev, unsigned long page)
{
	u64 start = (u64)page * VNPU_LARGE_PAGE_SIZE;
	u64 end = start + VNPU_LARGE_PAGE_SIZE;
	struct drm_mm_node *node;

	if (end > vdev->properties.vram_size || !test_bit(page, vdev->memory.freed))
		return false;

	drm_mm_for_each_node_in_range(node, &vdev->memory.vram, start, end)
		return false;
	return true;
}

/* Deals with the first run of freed pages from *@page on. Returns false if it cannot. */
static bool vnpu_vram_discard_run(struct vnpu_device *vdev, unsigned long *page)
{
	unsigned long pages = vnpu_vram_large_pages(vdev);
	unsigned long first, count = 0;

	guard(mutex)(&vdev->memory.vram_lock);

	first = find_next_bit(vdev->memory.freed, pages, *page);
	if (first >= pages)
		return false;

	while (count < VNPU_DISCARD_MAX && vnpu_vram_can_discard(vdev, first + count))
		count++;

	if (count && !vnpu_hw_discard_vram(vdev, (u64)first * VNPU_LARGE_PAGE_SIZE,
					   (u64)count * VNPU_LARGE_PAGE_SIZE))
		return false;

	/* A page that is in use gets its bit again at the next free. */
	count = max(count, 1UL);
	bitmap_clear(vdev->memory.freed, first, count);
	*page = first + count;
	return true;
}

/* Does nothing while the device is not on. */
void vnpu_vram_discard(struct vnpu_device *vdev)
{
	unsigned long page = 0;

	while (vnpu_vram_discard_run(vdev, &page))
		cond_resched();
}

static bool vnpu_vram_is_worth_waking(struct vnpu_device *vdev)
{
	guard(mutex)(&vdev->memory.vram_lock);

	return !READ_ONCE(vdev->hw.on) &&
	       bitmap_weight(vdev->memory.freed, vnpu_vram_large_pages(vdev)) >= VNPU_DISCARD_WAKE;
}

static void vnpu_vram_discard_work(struct work_struct *work)
{
	struct vnpu_device *vdev = container_of(work, struct vnpu_device, memory.discard_work.work);
	bool woke = !vnpu_device_is_lost(vdev) && vnpu_vram_is_worth_waking(vdev) &&
		    !vnpu_pm_get(vdev);

	vnpu_vram_discard(vdev);
	if (woke)
		vnpu_pm_put(vdev);
}

/* Freezable, so that it does not wake a device that the system has put to sleep. */
void vnpu_vram_discard_soon(struct vnpu_device *vdev)
{
	queue_delayed_work(system_freezable_wq, &vdev->memory.discard_work,
			   msecs_to_jiffies(VNPU_DISCARD_DELAY_MS));
}

/* For good: buffers can outlive the binding. */
void vnpu_vram_stop_discarding(struct vnpu_device *vdev)
{
	disable_delayed_work_sync(&vdev->memory.discard_work);
}

static void vnpu_vram_fini(struct drm_device *drm, void *vram)
{
	drm_mm_takedown(vram);
}

int vnpu_vram_init(struct vnpu_device *vdev)
{
	resource_size_t start = pci_resource_start(vnpu_pci_dev(vdev), VNPU_BAR_VRAM);
	u64 size = vdev->properties.vram_size;
	unsigned long pages = vnpu_vram_large_pages(vdev);
	struct vnpu_memory *memory = &vdev->memory;
	struct device *dev = vdev->drm.dev;

	if (!devm_request_mem_region(dev, start, size, DRM_VNPU_DRIVER_NAME))
		return dev_err_probe(dev, -EBUSY, "cannot claim the VRAM BAR\n");

	memory->freed = drmm_kcalloc(&vdev->drm, BITS_TO_LONGS(pages), sizeof(long), GFP_KERNEL);
	if (!memory->freed)
		return -ENOMEM;

	/* An earlier binding or boot may have left any of it in use. */
	bitmap_set(memory->freed, 0, pages);
	INIT_DELAYED_WORK(&memory->discard_work, vnpu_vram_discard_work);

	drm_mm_init(&memory->vram, 0, size);
	return devm_arch_io_reserve_memtype_wc(dev, start, size) ?:
	       drmm_add_action_or_reset(&vdev->drm, vnpu_vram_fini, &memory->vram);
}

u64 vnpu_vram_used(struct vnpu_device *vdev)
{
	guard(mutex)(&vdev->memory.vram_lock);
	return vdev->memory.vram_used;
}

/* Finds room for @size bytes, or else for the largest power of two below that. */
static int vnpu_vram_place(struct drm_mm *vram, struct drm_mm_node *node, u64 size)
{
	for (; size >= PAGE_SIZE; size = rounddown_pow_of_two(size - 1)) {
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
		u64 first = block->node.start / VNPU_LARGE_PAGE_SIZE;
		u64 last = (block->node.start + block->node.size - 1) / VNPU_LARGE_PAGE_SIZE;

		bitmap_set(memory->freed, first, last - first + 1);
		memory->vram_used -= block->node.size;
		drm_mm_remove_node(&block->node);
		kfree(block);
	}

	vnpu_vram_discard_soon(vnpu_bo_device(bo));
}
