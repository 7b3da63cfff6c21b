// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Binding
 *
 * An operation first takes all that it could need, then changes the page tables,
 * and last updates drm_gpuvm's tree, which cannot fail. So the device has let go
 * of a buffer by the time that its mapping drops the reference.
 *
 * Mappings are not linked to their buffers with drm_gpuvm_bo, and no reservation
 * is locked: those serve eviction, and nothing here is evicted.
 */

#include <drm/drm_drv.h>
#include <drm/drm_file.h>

#include "vnpu_bo.h"
#include "vnpu_uaccess.h"
#include "vnpu_vm.h"

/* The new mapping, and what is left of an old one on either side of it. */
#define VNPU_BIND_SPARES	3

/**
 * struct vnpu_bind - The state of one ioctl.
 * @vm: The address space.
 * @flags: Those of the operation in progress.
 * @spares: Mappings for the steps, which may not allocate.
 * @spare_count: How many are left.
 */
struct vnpu_bind {
	struct vnpu_vm *vm;
	u32 flags;
	struct vnpu_mapping *spares[VNPU_BIND_SPARES];
	unsigned int spare_count;
};

static int vnpu_bind_fill_spares(struct vnpu_bind *bind)
{
	while (bind->spare_count < VNPU_BIND_SPARES) {
		struct vnpu_mapping *mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);

		if (!mapping)
			return -ENOMEM;
		bind->spares[bind->spare_count++] = mapping;
	}

	return 0;
}

static struct drm_gpuva *vnpu_mapping_new(struct vnpu_bind *bind, struct drm_gpuva_op_map *op,
					  u32 flags)
{
	struct vnpu_mapping *mapping;

	if (!op)
		return NULL;

	mapping = bind->spares[--bind->spare_count];
	mapping->flags = flags;
	drm_gem_object_get(op->gem.obj);
	bind->vm->mapping_count++;
	return &mapping->base;
}

static void vnpu_mapping_free(struct vnpu_vm *vm, struct drm_gpuva *va)
{
	vm->mapping_count--;
	drm_gem_object_put(va->gem.obj);
	kfree(to_vnpu_mapping(va));
}

int vnpu_bind_step_map(struct drm_gpuva_op *op, void *priv)
{
	struct vnpu_bind *bind = priv;

	drm_gpuva_map(&bind->vm->base, vnpu_mapping_new(bind, &op->map, bind->flags), &op->map);
	return 0;
}

int vnpu_bind_step_remap(struct drm_gpuva_op *op, void *priv)
{
	struct drm_gpuva *old = op->remap.unmap->va;
	u32 flags = to_vnpu_mapping(old)->flags;
	struct vnpu_bind *bind = priv;
	struct drm_gpuva *prev = vnpu_mapping_new(bind, op->remap.prev, flags);
	struct drm_gpuva *next = vnpu_mapping_new(bind, op->remap.next, flags);

	drm_gpuva_remap(prev, next, &op->remap);
	vnpu_mapping_free(bind->vm, old);
	return 0;
}

int vnpu_bind_step_unmap(struct drm_gpuva_op *op, void *priv)
{
	struct vnpu_bind *bind = priv;

	drm_gpuva_unmap(&op->unmap);
	vnpu_mapping_free(bind->vm, op->unmap.va);
	return 0;
}

/* The page tables are gone already. */
void vnpu_bind_drop_all(struct vnpu_vm *vm)
{
	struct drm_gpuva *va, *next;

	lockdep_assert_held(&vm->lock);

	drm_gpuvm_for_each_va_safe(va, next, &vm->base) {
		drm_gpuva_remove(va);
		vnpu_mapping_free(vm, va);
		cond_resched();
	}
}

/* Whether the count would stay within its limit if @added mappings replaced the range. */
static bool vnpu_bind_has_room(struct vnpu_vm *vm, const struct drm_vnpu_bind_op *op, u32 added)
{
	u64 end = op->address + op->size;
	u32 count = vm->mapping_count + added;
	struct drm_gpuva *va;

	if (count < VNPU_VM_MAX_MAPPINGS)
		return true;

	drm_gpuvm_for_each_va_range(va, &vm->base, op->address, end)
		count += (va->va.addr < op->address) + (va->va.addr + va->va.range > end) - 1;

	return count <= VNPU_VM_MAX_MAPPINGS;
}

static int vnpu_bind_map_bo(struct vnpu_bind *bind, const struct drm_vnpu_bind_op *op,
			    struct vnpu_bo *bo)
{
	const struct drm_gpuvm_map_req request = {
		.map.va = { .addr = op->address, .range = op->size },
		.map.gem = { .obj = &bo->base, .offset = op->offset },
	};
	struct vnpu_vm *vm = bind->vm;
	u64 permissions = VNPU_PTE_READ;

	if (!(op->flags & DRM_VNPU_BIND_READ_ONLY))
		permissions |= VNPU_PTE_WRITE;
	if (op->flags & DRM_VNPU_BIND_EXECUTE)
		permissions |= VNPU_PTE_EXECUTE;

	if (op->offset > bo->base.size || op->size > bo->base.size - op->offset ||
	    (bo->vm_resv && bo->vm_resv != drm_gpuvm_resv_obj(&vm->base)) ||
	    ((bo->flags & DRM_VNPU_BO_READ_ONLY) && (permissions & VNPU_PTE_WRITE)))
		return -EINVAL;

	if (!vnpu_bind_has_room(vm, op, 1))
		return -ENOSPC;

	bind->flags = op->flags;
	return vnpu_bind_fill_spares(bind) ?:
	       vnpu_space_map(&vm->space, op->address, bo, op->offset, op->size, permissions) ?:
	       drm_gpuvm_sm_map(&vm->base, bind, &request);
}

static int vnpu_bind_map(struct vnpu_bind *bind, const struct drm_vnpu_bind_op *op,
			 struct drm_file *file)
{
	struct vnpu_bo *bo;
	int ret;

	if (op->flags & ~(DRM_VNPU_BIND_READ_ONLY | DRM_VNPU_BIND_EXECUTE))
		return -EINVAL;

	bo = vnpu_bo_lookup(file, op->handle);
	if (!bo)
		return -ENOENT;

	ret = vnpu_bind_map_bo(bind, op, bo);
	vnpu_bo_put(bo);
	return ret;
}

static int vnpu_bind_unmap(struct vnpu_bind *bind, const struct drm_vnpu_bind_op *op)
{
	struct vnpu_vm *vm = bind->vm;

	if (op->flags || op->handle || op->offset)
		return -EINVAL;

	if (!vnpu_bind_has_room(vm, op, 0))
		return -ENOSPC;

	return vnpu_bind_fill_spares(bind) ?:
	       vnpu_space_unmap(&vm->space, op->address, op->size) ?:
	       drm_gpuvm_sm_unmap(&vm->base, bind, op->address, op->size);
}

static int vnpu_bind_apply(struct vnpu_bind *bind, const struct drm_vnpu_bind_op *op,
			   struct drm_file *file)
{
	if (op->pad || !op->size || !PAGE_ALIGNED(op->offset | op->address | op->size) ||
	    op->address < VNPU_VM_START || op->address > VNPU_VM_END ||
	    op->size > VNPU_VM_END - op->address)
		return -EINVAL;

	guard(mutex)(&bind->vm->lock);

	if (bind->vm->closed)
		return -ENOENT;

	switch (op->type) {
	case DRM_VNPU_BIND_MAP:
		return vnpu_bind_map(bind, op, file);
	case DRM_VNPU_BIND_UNMAP:
		return vnpu_bind_unmap(bind, op);
	default:
		return -EINVAL;
	}
}

int vnpu_vm_bind_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_vm_bind *args = data;
	struct drm_vnpu_bind_op *ops;
	struct vnpu_bind bind = {};
	int ret = 0;
	int idx;

	args->done = 0;
	if (args->flags || args->pad)
		return -EINVAL;

	bind.vm = vnpu_vm_lookup(file->driver_priv, args->vm_id);
	if (!bind.vm)
		return -ENOENT;

	ops = vnpu_read_user_array(&args->ops, sizeof(*ops), offsetofend(typeof(*ops), size));
	if (IS_ERR(ops)) {
		ret = PTR_ERR(ops);
		goto out_put;
	}

	while (!ret && args->done < args->ops.count) {
		if (fatal_signal_pending(current)) {
			ret = -EINTR;
		} else if (!drm_dev_enter(drm, &idx)) {
			ret = -ENODEV;
		} else {
			ret = vnpu_bind_apply(&bind, &ops[args->done], file);
			args->done += !ret;
			drm_dev_exit(idx);
		}
	}

	while (bind.spare_count)
		kfree(bind.spares[--bind.spare_count]);
	kvfree(ops);
out_put:
	vnpu_vm_put(bind.vm);
	return ret;
}
