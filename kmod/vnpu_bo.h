/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_BO_H
#define VNPU_BO_H

#include <linux/scatterlist.h>

#include <drm/drm_gem.h>

#include "vnpu_device.h"

struct vnpu_client;

/**
 * struct vnpu_extent - A contiguous piece of a buffer, in whole pages.
 * @offset: Where it is in the buffer.
 * @address: An offset in VRAM, or a bus address.
 * @size: Bytes.
 */
struct vnpu_extent {
	u64 offset;
	u64 address;
	u64 size;
};

/**
 * struct vnpu_bo - A buffer. Its memory is there from creation, and never moves.
 * @base: The GEM object.
 * @placement: Which kind it is.
 * @flags: A mask of &enum drm_vnpu_bo_flags.
 * @label: Its name in debugfs. Under memory.bos_lock.
 * @link: In memory.bos, from vnpu_bo_attach() on.
 * @owner: The client that it is charged to, or NULL.
 * @vm_resv: If it is private, the object whose reservation it shares.
 * @extents: Its memory as the device sees it, in order.
 * @extent_count: How many.
 * @blocks: VRAM: the ranges that it holds.
 * @mapped_link: VRAM: in hw.mapped_vram.
 * @dummy_page: VRAM: what the CPU sees once the device is gone.
 * @pages: System and userptr: its pages.
 * @sgt: All but VRAM: its DMA mapping, until the device is removed.
 * @vaddr: The driver's own buffers: their kernel mapping.
 * @pinner: Userptr: the address space that its pages are charged to.
 * @dma_buf: Imported: what it came from.
 */
struct vnpu_bo {
	struct drm_gem_object base;
	enum drm_vnpu_placement placement;
	u32 flags;
	char label[DRM_VNPU_LABEL_SIZE];
	struct list_head link;
	struct vnpu_client *owner;
	struct drm_gem_object *vm_resv;
	struct vnpu_extent *extents;
	size_t extent_count;

	struct list_head blocks;
	struct list_head mapped_link;
	struct page *dummy_page;

	struct page **pages;
	struct sg_table *sgt;
	void *vaddr;
	struct mm_struct *pinner;
	struct dma_buf *dma_buf;
};

static inline struct vnpu_bo *to_vnpu_bo(struct drm_gem_object *obj)
{
	return container_of(obj, struct vnpu_bo, base);
}

static inline struct vnpu_device *vnpu_bo_device(struct vnpu_bo *bo)
{
	return to_vnpu_device(bo->base.dev);
}

static inline void vnpu_bo_put(struct vnpu_bo *bo)
{
	drm_gem_object_put(&bo->base);
}

/* vnpu_bo.c */
struct vnpu_bo *vnpu_bo_alloc(struct vnpu_device *vdev, u64 size,
			      enum drm_vnpu_placement placement, u32 flags);
int vnpu_bo_charge(struct vnpu_bo *bo, struct vnpu_client *client);
int vnpu_bo_attach(struct vnpu_bo *bo, bool clear);
struct vnpu_bo *vnpu_bo_create_kernel(struct vnpu_device *vdev, size_t size, const char *label);
struct vnpu_bo *vnpu_bo_create_save_area(struct vnpu_client *client);
struct vnpu_bo *vnpu_bo_lookup(struct drm_file *file, u32 handle);
void vnpu_bos_unmap_dma(struct vnpu_device *vdev);
struct drm_gem_object *vnpu_bo_import(struct drm_device *drm, struct dma_buf *dma_buf);

/* vnpu_bo_ioctl.c */
int vnpu_bo_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int vnpu_bo_userptr_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int vnpu_bo_info_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int vnpu_bo_label_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int vnpu_bo_mmap_offset_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

/* vnpu_extent.c */
int vnpu_bo_alloc_extents(struct vnpu_bo *bo, size_t capacity);
void vnpu_bo_append_extent(struct vnpu_bo *bo, u64 address, u64 size);
const struct vnpu_extent *vnpu_bo_find_extent(const struct vnpu_bo *bo, u64 offset);

/* vnpu_vram.c */
int vnpu_vram_init(struct vnpu_device *vdev);
u64 vnpu_vram_used(struct vnpu_device *vdev);
int vnpu_vram_alloc(struct vnpu_bo *bo);
int vnpu_vram_clear(struct vnpu_bo *bo);
void vnpu_vram_free(struct vnpu_bo *bo);
void vnpu_vram_discard(struct vnpu_device *vdev);
void vnpu_vram_discard_soon(struct vnpu_device *vdev);
void vnpu_vram_stop_discarding(struct vnpu_device *vdev);

/* vnpu_sysmem.c */
int vnpu_sysmem_init(struct vnpu_device *vdev);
int vnpu_sysmem_reserve(struct vnpu_device *vdev, u64 size);
void vnpu_sysmem_unreserve(struct vnpu_device *vdev, u64 size);
int vnpu_sysmem_alloc(struct vnpu_bo *bo);
int vnpu_sysmem_pin_user(struct vnpu_bo *bo, unsigned long address);
int vnpu_sysmem_map_dma(struct vnpu_bo *bo);
void vnpu_sysmem_unmap_dma(struct vnpu_bo *bo);
void vnpu_sysmem_free(struct vnpu_bo *bo);

/* vnpu_mmap.c */
extern const struct vm_operations_struct vnpu_bo_vm_ops;
int vnpu_bo_mmap(struct drm_gem_object *obj, struct vm_area_struct *vma);
void vnpu_mmap_revoke_vram(struct vnpu_device *vdev);
void vnpu_mmap_forget_vram(struct vnpu_bo *bo);

#endif
