// SPDX-License-Identifier: GPL-2.0-only
/*
 * Buffers in system memory: shmem, userptr and imported. The device snoops the
 * CPU's caches, and both use a buffer at once, so nothing is ever synced.
 */

#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/mount.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>

#include <drm/drm_managed.h>
#include <drm/drm_prime.h>

#include "vnpu_bo.h"

/* Pinning in batches lets a fatal signal end a huge request. */
#define VNPU_PIN_BATCH_PAGES	4096

/* The sum of every device's memory.system_used. */
static atomic64_t vnpu_sysmem_used;

static void vnpu_sysmem_fini(struct drm_device *drm, void *mount)
{
	kern_unmount(mount);
}

/* The kernel's own shmem mount gives small pages, which would make an extent of each. */
int vnpu_sysmem_init(struct vnpu_device *vdev)
{
	char options[] = "huge=within_size";
	struct file_system_type *tmpfs;
	struct vfsmount *mount;

	if (!IS_ENABLED(CONFIG_TRANSPARENT_HUGEPAGE) || !IS_ENABLED(CONFIG_TMPFS))
		return 0;

	tmpfs = get_fs_type("tmpfs");
	if (!tmpfs)
		return 0;

	mount = vfs_kern_mount(tmpfs, SB_KERNMOUNT, tmpfs->name, options);
	if (IS_ERR(mount))
		return 0;

	vdev->memory.shmem = mount;
	return drmm_add_action_or_reset(&vdev->drm, vnpu_sysmem_fini, mount);
}

/* None of this memory can be reclaimed, so a quarter of RAM is always left to others. */
int vnpu_sysmem_reserve(struct vnpu_device *vdev, u64 size)
{
	u64 budget = (u64)(totalram_pages() / 4 * 3) << PAGE_SHIFT;
	s64 used = atomic64_read(&vnpu_sysmem_used);

	do {
		if (used + size > budget)
			return -ENOMEM;
	} while (!atomic64_try_cmpxchg(&vnpu_sysmem_used, &used, used + size));

	atomic64_add(size, &vdev->memory.system_used);
	return 0;
}

void vnpu_sysmem_unreserve(struct vnpu_device *vdev, u64 size)
{
	atomic64_sub(size, &vdev->memory.system_used);
	atomic64_sub(size, &vnpu_sysmem_used);
}

int vnpu_sysmem_alloc(struct vnpu_bo *bo)
{
	struct vnpu_device *vdev = vnpu_bo_device(bo);
	struct vfsmount *mount = vdev->memory.shmem;
	size_t size = bo->base.size;
	struct page **pages;
	struct file *file;
	int ret;

	ret = vnpu_sysmem_reserve(vdev, size);
	if (ret)
		return ret;

	if (mount)
		file = shmem_file_setup_with_mnt(mount, "vnpu buffer", size, VNPU_SHMEM_NORESERVE);
	else
		file = shmem_file_setup("vnpu buffer", size, VNPU_SHMEM_NORESERVE);
	if (IS_ERR(file))
		goto err_unreserve;

	/* Not movable, since it stays pinned; and failing is better than the OOM killer. */
	mapping_set_gfp_mask(file->f_mapping, GFP_HIGHUSER | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	bo->base.filp = file;

	pages = drm_gem_get_pages(&bo->base);
	if (IS_ERR(pages))
		goto err_unreserve;

	bo->pages = pages;
	return 0;

err_unreserve:
	vnpu_sysmem_unreserve(vdev, size);
	return -ENOMEM;
}

static bool vnpu_sysmem_is_read_only(struct vnpu_bo *bo)
{
	return bo->flags & DRM_VNPU_BO_READ_ONLY;
}

int vnpu_sysmem_pin_user(struct vnpu_bo *bo, unsigned long address)
{
	unsigned int flags = FOLL_LONGTERM | (vnpu_sysmem_is_read_only(bo) ? 0 : FOLL_WRITE);
	unsigned long count = bo->base.size >> PAGE_SHIFT;
	unsigned long pinned = 0;
	struct page **pages;
	int ret;

	if (!access_ok((void __user *)address, bo->base.size))
		return -EFAULT;

	mmgrab(current->mm);
	bo->pinner = current->mm;
	if (atomic64_add_return(count, &bo->pinner->pinned_vm) >
	    rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT && !capable(CAP_IPC_LOCK))
		return -ENOMEM;

	if (count > totalram_pages())
		return -ENOMEM;

	pages = kvmalloc_array(count, sizeof(*pages), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!pages)
		return -ENOMEM;

	while (pinned < count) {
		int batch = min_t(unsigned long, count - pinned, VNPU_PIN_BATCH_PAGES);

		ret = pin_user_pages_fast(address + pinned * PAGE_SIZE, batch, flags,
					  pages + pinned);
		if (ret <= 0) {
			unpin_user_pages(pages, pinned);
			kvfree(pages);
			return ret == -ENOMEM || ret == -EINTR ? ret : -EFAULT;
		}
		pinned += ret;
	}

	bo->pages = pages;
	return 0;
}

static enum dma_data_direction vnpu_sysmem_direction(struct vnpu_bo *bo)
{
	return vnpu_sysmem_is_read_only(bo) ? DMA_TO_DEVICE : DMA_BIDIRECTIONAL;
}

static struct sg_table *vnpu_sysmem_map_pages(struct vnpu_bo *bo)
{
	struct sg_table *sgt;

	sgt = drm_prime_pages_to_sg(bo->base.dev, bo->pages, bo->base.size >> PAGE_SHIFT);
	if (IS_ERR(sgt))
		return sgt;

	if (dma_map_sgtable(bo->base.dev->dev, sgt, vnpu_sysmem_direction(bo),
			    DMA_ATTR_SKIP_CPU_SYNC | DMA_ATTR_NO_WARN)) {
		sg_free_table(sgt);
		kfree(sgt);
		return ERR_PTR(-ENOMEM);
	}

	return sgt;
}

static struct sg_table *vnpu_sysmem_map_import(struct vnpu_bo *bo)
{
	struct dma_buf_attachment *attachment;
	struct sg_table *sgt;

	attachment = dma_buf_attach(bo->dma_buf, bo->base.dev->dev);
	if (IS_ERR(attachment))
		return ERR_CAST(attachment);

	sgt = dma_buf_map_attachment_unlocked(attachment, DMA_BIDIRECTIONAL);
	if (IS_ERR(sgt))
		dma_buf_detach(bo->dma_buf, attachment);
	else
		bo->base.import_attach = attachment;
	return sgt;
}

int vnpu_sysmem_map_dma(struct vnpu_bo *bo)
{
	struct scatterlist *sg;
	struct sg_table *sgt;
	u64 mapped = 0;
	unsigned int i;
	int ret;

	sgt = bo->dma_buf ? vnpu_sysmem_map_import(bo) : vnpu_sysmem_map_pages(bo);
	if (IS_ERR(sgt))
		return PTR_ERR(sgt);
	bo->sgt = sgt;

	ret = vnpu_bo_alloc_extents(bo, sgt->nents);
	if (ret)
		return ret;

	for_each_sgtable_dma_sg(sgt, sg, i) {
		/* The MMU would expose the rest of a partial page. */
		if (!IS_ALIGNED(sg_dma_address(sg) | sg_dma_len(sg), VNPU_PAGE_SIZE))
			return -EINVAL;

		vnpu_bo_append_extent(bo, sg_dma_address(sg), sg_dma_len(sg));
		mapped += sg_dma_len(sg);
	}

	return mapped < bo->base.size ? -EINVAL : 0;
}

/* When the buffer is freed or the device is removed, whichever is first. */
void vnpu_sysmem_unmap_dma(struct vnpu_bo *bo)
{
	struct dma_buf_attachment *attachment = bo->base.import_attach;

	lockdep_assert_held(&vnpu_bo_device(bo)->memory.bos_lock);

	if (!bo->sgt)
		return;

	if (attachment) {
		dma_buf_unmap_attachment_unlocked(attachment, bo->sgt, DMA_BIDIRECTIONAL);
		dma_buf_detach(bo->dma_buf, attachment);
		bo->base.import_attach = NULL;
	} else {
		dma_unmap_sgtable(bo->base.dev->dev, bo->sgt, vnpu_sysmem_direction(bo),
				  DMA_ATTR_SKIP_CPU_SYNC);
		sg_free_table(bo->sgt);
		kfree(bo->sgt);
	}
	bo->sgt = NULL;
}

void vnpu_sysmem_free(struct vnpu_bo *bo)
{
	unsigned long count = bo->base.size >> PAGE_SHIFT;

	if (bo->pinner) {
		if (bo->pages)
			unpin_user_pages_dirty_lock(bo->pages, count,
						    !vnpu_sysmem_is_read_only(bo));
		kvfree(bo->pages);
		atomic64_sub(count, &bo->pinner->pinned_vm);
		mmdrop(bo->pinner);
	} else if (bo->pages) {
		drm_gem_put_pages(&bo->base, bo->pages, false, false);
		vnpu_sysmem_unreserve(vnpu_bo_device(bo), bo->base.size);
	}
}
