// SPDX-License-Identifier: GPL-2.0-only
/* Address spaces: their life and their state. vnpu_bind.c changes their mappings. */

#include <drm/drm_drv.h>
#include <drm/drm_file.h>

#include <vnpu/hw/firmware.h>

#include "vnpu_client.h"
#include "vnpu_job.h"
#include "vnpu_uaccess.h"
#include "vnpu_vm.h"

static void vnpu_vm_free(struct drm_gpuvm *gpuvm)
{
	struct vnpu_vm *vm = container_of(gpuvm, struct vnpu_vm, base);

	mutex_destroy(&vm->lock);
	kfree(vm);
}

static const struct drm_gpuvm_ops vnpu_vm_ops = {
	.vm_free = vnpu_vm_free,
	.sm_step_map = vnpu_bind_step_map,
	.sm_step_remap = vnpu_bind_step_remap,
	.sm_step_unmap = vnpu_bind_step_unmap,
};

static struct vnpu_vm *vnpu_vm_create(struct vnpu_device *vdev, u32 id)
{
	struct drm_gem_object *resv;
	struct vnpu_vm *vm;
	int number, ret;

	vm = kzalloc(sizeof(*vm), GFP_KERNEL_ACCOUNT);
	resv = drm_gpuvm_resv_object_alloc(&vdev->drm);
	if (!vm || !resv) {
		drm_gem_object_put(resv);
		kfree(vm);
		return ERR_PTR(-ENOMEM);
	}

	vm->id = id;
	mutex_init(&vm->lock);
	drm_gpuvm_init(&vm->base, DRM_VNPU_DRIVER_NAME, 0, &vdev->drm, resv, VNPU_VM_START,
		       VNPU_VM_END - VNPU_VM_START, 0, 0, &vnpu_vm_ops);
	drm_gem_object_put(resv);

	number = ida_alloc_range(&vdev->space_ids, VNPU_FW_SPACE + 1, VNPU_SPACE_COUNT - 1,
				 GFP_KERNEL);
	if (number < 0) {
		ret = number;
		goto err_put;
	}

	ret = vnpu_space_init(&vm->space, vdev, number);
	if (ret)
		goto err_free_number;

	return vm;

err_free_number:
	ida_free(&vdev->space_ids, number);
err_put:
	vnpu_vm_put(vm);
	return ERR_PTR(ret);
}

/* Consumes the reference that its id held. It has no queues. */
void vnpu_vm_destroy(struct vnpu_vm *vm)
{
	scoped_guard(mutex, &vm->lock) {
		vm->closed = true;
		vnpu_space_fini(&vm->space);
		vnpu_bind_drop_all(vm);
	}

	ida_free(&vm->space.vdev->space_ids, vm->space.number);
	vnpu_vm_put(vm);
}

struct vnpu_vm *vnpu_vm_lookup(struct vnpu_client *client, u32 id)
{
	struct vnpu_vm *vm;

	xa_lock(&client->vms.objects);
	vm = xa_load(&client->vms.objects, id);
	if (vm)
		drm_gpuvm_get(&vm->base);
	xa_unlock(&client->vms.objects);
	return vm;
}

/* Like vnpu_vm_lookup(), and also keeps the address space from being destroyed. */
struct vnpu_vm *vnpu_vm_get_for_queue(struct vnpu_client *client, u32 id)
{
	struct vnpu_vm *vm = vnpu_vm_lookup(client, id);

	if (!vm)
		return NULL;

	scoped_guard(mutex, &vm->lock) {
		if (!vm->closed) {
			vm->queue_count++;
			return vm;
		}
	}

	vnpu_vm_put(vm);
	return NULL;
}

void vnpu_vm_put_for_queue(struct vnpu_vm *vm)
{
	scoped_guard(mutex, &vm->lock)
		vm->queue_count--;
	vnpu_vm_put(vm);
}

int vnpu_vm_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct vnpu_client *client = file->driver_priv;
	struct drm_vnpu_vm_create *args = data;
	struct vnpu_vm *vm;
	int ret, idx;
	u32 id;

	if (args->flags)
		return -EINVAL;

	if (!drm_dev_enter(drm, &idx))
		return -ENODEV;

	ret = vnpu_ids_reserve(&client->vms, VNPU_CLIENT_MAX_VMS, &id);
	if (ret)
		goto out_exit;

	vm = vnpu_vm_create(client->vdev, id);
	if (IS_ERR(vm)) {
		ret = PTR_ERR(vm);
		vnpu_ids_unreserve(&client->vms, id);
		goto out_exit;
	}

	args->vm_id = id;
	vnpu_ids_publish(&client->vms, id, vm);
out_exit:
	drm_dev_exit(idx);
	return ret;
}

/* Of several callers, only one succeeds. */
static int vnpu_vm_close(struct vnpu_vm *vm)
{
	guard(mutex)(&vm->lock);

	if (vm->closed)
		return -ENOENT;
	if (vm->queue_count)
		return -EBUSY;

	vm->closed = true;
	return 0;
}

int vnpu_vm_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct vnpu_client *client = file->driver_priv;
	struct drm_vnpu_vm_destroy *args = data;
	struct vnpu_vm *vm;
	int ret = -ENODEV;
	int idx;

	if (args->pad)
		return -EINVAL;

	vm = vnpu_vm_lookup(client, args->vm_id);
	if (!vm)
		return -ENOENT;

	if (drm_dev_enter(drm, &idx)) {
		ret = vnpu_vm_close(vm);
		if (!ret)
			vnpu_vm_destroy(vnpu_ids_take(&client->vms, vm->id));
		drm_dev_exit(idx);
	}

	vnpu_vm_put(vm);
	return ret;
}

int vnpu_vm_state_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct vnpu_device *vdev = to_vnpu_device(drm);
	struct drm_vnpu_vm_state *args = data;
	struct vnpu_fault fault;
	struct vnpu_vm *vm;

	vm = vnpu_vm_lookup(file->driver_priv, args->vm_id);
	if (!vm)
		return -ENOENT;

	/* The caller may have seen the fault on a status page, ahead of the interrupt. */
	vnpu_jobs_poll(vdev);

	scoped_guard(spinlock_irq, &vdev->job_lock) {
		args->status = vm->banned ? DRM_VNPU_VM_BANNED : DRM_VNPU_VM_USABLE;
		args->queue_id = vm->guilty_queue_id;
		fault = vm->fault;
	}
	vnpu_vm_put(vm);

	if (vnpu_write_user_struct(args->fault, args->fault_size, &fault, sizeof(fault)))
		return -EFAULT;

	args->fault_size = sizeof(fault);
	return 0;
}
