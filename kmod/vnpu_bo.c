// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Buffers
 *
 * The four placements share one type, and the rest of the driver sees each as a
 * list of extents. Nothing is evicted or swapped, so there is no use for TTM, and
 * a job need not lock or fence the buffers that it can reach: unmapping takes
 * them from the device at once.
 *
 * A buffer is built step by step, and vnpu_bo_free() undoes whichever steps were
 * taken. It gets a handle last.
 */

#include <linux/dma-buf.h>
#include <linux/vmalloc.h>

#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_prime.h>

#include "vnpu_bo.h"
#include "vnpu_client.h"

static void vnpu_bo_free(struct drm_gem_object *obj)
{
	struct vnpu_bo *bo = to_vnpu_bo(obj);
	struct vnpu_device *vdev = vnpu_bo_device(bo);

	scoped_guard(mutex, &vdev->memory.bos_lock) {
		list_del(&bo->link);
		vnpu_sysmem_unmap_dma(bo);
	}

	if (bo->placement == DRM_VNPU_PLACEMENT_VRAM) {
		vnpu_mmap_forget_vram(bo);
		vnpu_vram_free(bo);
	} else {
		vunmap(bo->vaddr);
		vnpu_sysmem_free(bo);
	}

	if (bo->owner)
		vnpu_client_uncharge(bo->owner, bo->placement, obj->size);

	drm_gem_object_release(obj);
	drm_gem_object_put(bo->vm_resv);
	if (bo->dma_buf)
		dma_buf_put(bo->dma_buf);
	kvfree(bo->extents);
	kfree(bo);
}

static struct dma_buf *vnpu_bo_export(struct drm_gem_object *obj, int flags)
{
	struct vnpu_bo *bo = to_vnpu_bo(obj);

	if (bo->vm_resv || bo->placement == DRM_VNPU_PLACEMENT_USERPTR)
		return ERR_PTR(-EINVAL);

	return drm_gem_prime_export(obj, flags);
}

/* Called when another device attaches. The pages are pinned already. */
static int vnpu_bo_pin(struct drm_gem_object *obj)
{
	return to_vnpu_bo(obj)->placement == DRM_VNPU_PLACEMENT_SYSTEM ? 0 : -EOPNOTSUPP;
}

static struct sg_table *vnpu_bo_get_sg_table(struct drm_gem_object *obj)
{
	return drm_prime_pages_to_sg(obj->dev, to_vnpu_bo(obj)->pages, obj->size >> PAGE_SHIFT);
}

static const struct drm_gem_object_funcs vnpu_bo_funcs = {
	.free = vnpu_bo_free,
	.export = vnpu_bo_export,
	.pin = vnpu_bo_pin,
	.get_sg_table = vnpu_bo_get_sg_table,
	.mmap = vnpu_bo_mmap,
	.vm_ops = &vnpu_bo_vm_ops,
};

struct vnpu_bo *vnpu_bo_alloc(struct vnpu_device *vdev, u64 size,
			      enum drm_vnpu_placement placement, u32 flags)
{
	struct vnpu_bo *bo = kzalloc(sizeof(*bo), GFP_KERNEL_ACCOUNT);

	if (!bo)
		return NULL;

	bo->placement = placement;
	bo->flags = flags;
	INIT_LIST_HEAD(&bo->link);
	INIT_LIST_HEAD(&bo->blocks);
	INIT_LIST_HEAD(&bo->mapped_link);
	bo->base.funcs = &vnpu_bo_funcs;
	drm_gem_private_object_init(&vdev->drm, &bo->base, PAGE_ALIGN(size));
	return bo;
}

int vnpu_bo_charge(struct vnpu_bo *bo, struct vnpu_client *client)
{
	int ret = vnpu_client_charge(client, bo->placement, bo->base.size);

	if (!ret)
		bo->owner = client;
	return ret;
}

/* The step that involves the device. A removal either precedes it or finds the buffer. */
int vnpu_bo_attach(struct vnpu_bo *bo, bool clear)
{
	struct vnpu_device *vdev = vnpu_bo_device(bo);
	int ret = 0;
	int idx;

	if (!drm_dev_enter(&vdev->drm, &idx))
		return -ENODEV;

	if (bo->placement != DRM_VNPU_PLACEMENT_VRAM)
		ret = vnpu_sysmem_map_dma(bo);
	else if (clear)
		ret = vnpu_vram_clear(bo);

	scoped_guard(mutex, &vdev->memory.bos_lock)
		list_add_tail(&bo->link, &vdev->memory.bos);

	drm_dev_exit(idx);
	return ret;
}

static struct vnpu_bo *vnpu_bo_or_error(struct vnpu_bo *bo, int error)
{
	if (!error)
		return bo;

	vnpu_bo_put(bo);
	return ERR_PTR(error);
}

/* Zeroed system memory that the driver shares with the firmware. */
struct vnpu_bo *vnpu_bo_create_kernel(struct vnpu_device *vdev, size_t size, const char *label)
{
	struct vnpu_bo *bo;
	int ret;

	bo = vnpu_bo_alloc(vdev, size, DRM_VNPU_PLACEMENT_SYSTEM, 0);
	if (!bo)
		return ERR_PTR(-ENOMEM);

	strscpy(bo->label, label);
	ret = vnpu_sysmem_alloc(bo) ?: vnpu_bo_attach(bo, false);
	if (!ret) {
		bo->vaddr = vmap(bo->pages, bo->base.size >> PAGE_SHIFT, VM_MAP, PAGE_KERNEL);
		if (!bo->vaddr)
			ret = -ENOMEM;
	}

	return vnpu_bo_or_error(bo, ret);
}

/* Only the firmware sees it, and writes before it reads, so it is not cleared. */
struct vnpu_bo *vnpu_bo_create_save_area(struct vnpu_client *client)
{
	struct vnpu_device *vdev = client->vdev;
	struct vnpu_bo *bo;
	int ret;

	bo = vnpu_bo_alloc(vdev, vdev->save_area_size, DRM_VNPU_PLACEMENT_VRAM,
			   DRM_VNPU_BO_NO_MMAP);
	if (!bo)
		return ERR_PTR(-ENOMEM);

	strscpy(bo->label, "save area");
	ret = vnpu_bo_charge(bo, client) ?: vnpu_vram_alloc(bo) ?: vnpu_bo_attach(bo, false);
	return vnpu_bo_or_error(bo, ret);
}

struct drm_gem_object *vnpu_bo_import(struct drm_device *drm, struct dma_buf *dma_buf)
{
	struct drm_gem_object *own;
	struct vnpu_bo *bo;

	/* Without gem_prime_import_sg_table, this accepts only the device's own buffers. */
	own = drm_gem_prime_import(drm, dma_buf);
	if (!IS_ERR(own))
		return own;

	if (!dma_buf->size || !PAGE_ALIGNED(dma_buf->size))
		return ERR_PTR(-EINVAL);

	bo = vnpu_bo_alloc(to_vnpu_device(drm), dma_buf->size, DRM_VNPU_PLACEMENT_IMPORTED, 0);
	if (!bo)
		return ERR_PTR(-ENOMEM);

	get_dma_buf(dma_buf);
	bo->dma_buf = dma_buf;
	bo->base.resv = dma_buf->resv;

	bo = vnpu_bo_or_error(bo, vnpu_bo_attach(bo, false));
	return IS_ERR(bo) ? ERR_CAST(bo) : &bo->base;
}

struct vnpu_bo *vnpu_bo_lookup(struct drm_file *file, u32 handle)
{
	struct drm_gem_object *obj = drm_gem_object_lookup(file, handle);

	return obj ? to_vnpu_bo(obj) : NULL;
}

void vnpu_bos_unmap_dma(struct vnpu_device *vdev)
{
	struct vnpu_bo *bo;

	guard(mutex)(&vdev->memory.bos_lock);
	list_for_each_entry(bo, &vdev->memory.bos, link)
		vnpu_sysmem_unmap_dma(bo);
}
