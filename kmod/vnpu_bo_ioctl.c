// SPDX-License-Identifier: GPL-2.0-only
/* The ioctls that make buffers and ask about them. */

#include <drm/drm_file.h>

#include "vnpu_bo.h"
#include "vnpu_client.h"
#include "vnpu_vm.h"

#define VNPU_BO_MAX_SIZE	BIT_ULL(VNPU_ADDRESS_BITS)

static int vnpu_bo_make_private(struct vnpu_bo *bo, struct vnpu_client *client, u32 vm_id)
{
	struct vnpu_vm *vm = vnpu_vm_lookup(client, vm_id);

	if (!vm)
		return -ENOENT;

	bo->vm_resv = drm_gpuvm_resv_obj(&vm->base);
	drm_gem_object_get(bo->vm_resv);
	bo->base.resv = bo->vm_resv->resv;
	bo->flags |= DRM_VNPU_BO_PRIVATE;
	vnpu_vm_put(vm);
	return 0;
}

int vnpu_bo_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct vnpu_client *client = file->driver_priv;
	struct drm_vnpu_bo_create *args = data;
	bool vram = args->placement == DRM_VNPU_PLACEMENT_VRAM;
	struct vnpu_bo *bo;
	int ret;

	if (!args->size || args->size > VNPU_BO_MAX_SIZE || (args->flags & ~DRM_VNPU_BO_NO_MMAP) ||
	    (!vram && args->placement != DRM_VNPU_PLACEMENT_SYSTEM))
		return -EINVAL;

	bo = vnpu_bo_alloc(client->vdev, args->size, args->placement, args->flags);
	if (!bo)
		return -ENOMEM;

	ret = (args->vm_id ? vnpu_bo_make_private(bo, client, args->vm_id) : 0) ?:
	      vnpu_bo_charge(bo, client) ?:
	      (vram ? vnpu_vram_alloc(bo) : vnpu_sysmem_alloc(bo)) ?:
	      vnpu_bo_attach(bo, true) ?:
	      drm_gem_create_mmap_offset(&bo->base) ?:
	      drm_gem_handle_create(file, &bo->base, &args->handle);
	if (!ret)
		args->size = bo->base.size;

	vnpu_bo_put(bo);
	return ret;
}

int vnpu_bo_userptr_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_bo_userptr *args = data;
	u64 address = untagged_addr(args->address);
	struct vnpu_bo *bo;
	int ret;

	if (!args->size || args->size > VNPU_BO_MAX_SIZE || !PAGE_ALIGNED(address | args->size) ||
	    args->address + args->size < args->address || (args->flags & ~DRM_VNPU_BO_READ_ONLY))
		return -EINVAL;

	bo = vnpu_bo_alloc(to_vnpu_device(drm), args->size, DRM_VNPU_PLACEMENT_USERPTR,
			   args->flags);
	if (!bo)
		return -ENOMEM;

	ret = vnpu_sysmem_pin_user(bo, address) ?:
	      vnpu_bo_attach(bo, false) ?:
	      drm_gem_handle_create(file, &bo->base, &args->handle);

	vnpu_bo_put(bo);
	return ret;
}

int vnpu_bo_info_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_bo_info *args = data;
	struct vnpu_bo *bo;

	if (args->pad)
		return -EINVAL;

	bo = vnpu_bo_lookup(file, args->handle);
	if (!bo)
		return -ENOENT;

	args->size = bo->base.size;
	args->placement = bo->placement;
	args->flags = bo->flags;
	scoped_guard(mutex, &to_vnpu_device(drm)->memory.bos_lock)
		strscpy_pad(args->label, bo->label);

	vnpu_bo_put(bo);
	return 0;
}

int vnpu_bo_label_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_bo_label *args = data;
	struct vnpu_bo *bo;

	if (args->pad || !memchr(args->label, '\0', sizeof(args->label)))
		return -EINVAL;

	bo = vnpu_bo_lookup(file, args->handle);
	if (!bo)
		return -ENOENT;

	scoped_guard(mutex, &to_vnpu_device(drm)->memory.bos_lock)
		strscpy(bo->label, args->label);

	vnpu_bo_put(bo);
	return 0;
}

int vnpu_bo_mmap_offset_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_bo_mmap_offset *args = data;
	struct vnpu_bo *bo;
	int ret = 0;

	if (args->pad)
		return -EINVAL;

	bo = vnpu_bo_lookup(file, args->handle);
	if (!bo)
		return -ENOENT;

	if (bo->placement == DRM_VNPU_PLACEMENT_USERPTR ||
	    bo->placement == DRM_VNPU_PLACEMENT_IMPORTED || (bo->flags & DRM_VNPU_BO_NO_MMAP))
		ret = -EINVAL;
	else
		args->offset = drm_vma_node_offset_addr(&bo->base.vma_node);

	vnpu_bo_put(bo);
	return ret;
}
