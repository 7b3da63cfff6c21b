// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: fdinfo
 *
 * A client's memory is what it is charged for, and whatever else it holds through a
 * handle or a binding. drm_show_memory_stats() sees only handles, and finds activity
 * in implicit fences, which jobs here do not have. A job names no buffers, so all
 * that its address space binds is active until it ends.
 */

#include <drm/drm_file.h>
#include <drm/drm_print.h>

#include "vnpu_bo.h"
#include "vnpu_client.h"
#include "vnpu_fdinfo.h"
#include "vnpu_job.h"
#include "vnpu_queue.h"
#include "vnpu_vm.h"

/**
 * struct vnpu_census - A count of a client's buffers, in progress.
 * @client: The client.
 * @seen: The buffers counted so far.
 * @active: Those counted as active.
 * @vram: The totals for VRAM.
 * @system: And for the rest.
 */
struct vnpu_census {
	struct vnpu_client *client;
	struct xarray seen;
	struct xarray active;
	struct drm_memory_stats vram;
	struct drm_memory_stats system;
};

/* Without memory a buffer may be counted twice, which is better than not at all. */
static bool vnpu_census_is_new(struct xarray *set, struct vnpu_bo *bo)
{
	return xa_insert(set, (unsigned long)bo / sizeof(*bo), xa_mk_value(0),
			 GFP_KERNEL_ACCOUNT | __GFP_NOWARN) != -EBUSY;
}

static void vnpu_census_add(struct vnpu_census *census, struct drm_gem_object *obj, bool active)
{
	struct vnpu_bo *bo = to_vnpu_bo(obj);
	bool in_vram = bo->placement == DRM_VNPU_PLACEMENT_VRAM;
	struct drm_memory_stats *stats = in_vram ? &census->vram : &census->system;
	bool charged = bo->owner == census->client;

	if (active && vnpu_census_is_new(&census->active, bo))
		stats->active += obj->size;

	if (!vnpu_census_is_new(&census->seen, bo))
		return;

	if (!charged)
		stats->resident += obj->size;
	if (drm_gem_object_is_shared_for_memory_stats(obj) ||
	    (!charged && bo->placement != DRM_VNPU_PLACEMENT_USERPTR))
		stats->shared += obj->size;
}

static struct drm_gem_object *vnpu_next_handle(struct drm_file *file, unsigned long *handle)
{
	struct drm_gem_object *obj;

	spin_lock(&file->table_lock);
	obj = idr_get_next_ul(&file->object_idr, handle);
	if (obj)
		drm_gem_object_get(obj);
	spin_unlock(&file->table_lock);
	return obj;
}

static void vnpu_census_add_handles(struct vnpu_census *census, struct drm_file *file)
{
	struct drm_gem_object *obj;
	unsigned long handle;

	for (handle = 0; (obj = vnpu_next_handle(file, &handle)); handle++) {
		vnpu_census_add(census, obj, false);
		drm_gem_object_put(obj);
		cond_resched();
	}
}

static bool vnpu_vm_has_jobs(struct vnpu_device *vdev, struct vnpu_vm *vm)
{
	struct vnpu_queue *queue;
	bool busy = false;

	spin_lock_irq(&vdev->job_lock);
	list_for_each_entry(queue, &vdev->queues, link)
		busy |= queue->vm == vm && queue->completed < queue->submitted;
	spin_unlock_irq(&vdev->job_lock);
	return busy;
}

static void vnpu_census_add_bindings(struct vnpu_census *census, struct vnpu_vm *vm)
{
	bool active = vnpu_vm_has_jobs(census->client->vdev, vm);
	struct drm_gpuva *va;

	guard(mutex)(&vm->lock);

	drm_gpuvm_for_each_va(va, &vm->base) {
		vnpu_census_add(census, va->gem.obj, active);
		cond_resched();
	}
}

static void vnpu_show_region(struct drm_printer *p, struct drm_memory_stats *stats,
			     const char *region)
{
	/* Buffers come and go during the count. */
	stats->shared = min(stats->shared, stats->resident);
	stats->active = min(stats->active, stats->resident);
	stats->private = stats->resident - stats->shared;
	drm_print_memory_stats(p, stats, DRM_GEM_OBJECT_RESIDENT | DRM_GEM_OBJECT_ACTIVE, region);
}

static void vnpu_show_memory(struct drm_printer *p, struct drm_file *file)
{
	struct vnpu_client *client = file->driver_priv;
	struct vnpu_census census = {
		.client = client,
		.vram.resident = READ_ONCE(client->vram),
		.system.resident = READ_ONCE(client->system),
	};
	struct vnpu_vm *vm;
	unsigned long id;

	xa_init(&census.seen);
	xa_init(&census.active);

	vnpu_census_add_handles(&census, file);
	xa_for_each(&client->vms.objects, id, vm) {
		vm = vnpu_vm_lookup(client, id);
		if (vm) {
			vnpu_census_add_bindings(&census, vm);
			vnpu_vm_put(vm);
		}
	}

	xa_destroy(&census.active);
	xa_destroy(&census.seen);
	vnpu_show_region(p, &census.vram, "vram");
	vnpu_show_region(p, &census.system, "system");
}

void vnpu_show_fdinfo(struct drm_printer *p, struct drm_file *file)
{
	struct vnpu_client *client = file->driver_priv;

	vnpu_jobs_poll(client->vdev);
	drm_printf(p, "drm-engine-compute:\t%llu ns\n", READ_ONCE(client->compute_ns));
	drm_printf(p, "drm-engine-copy:\t%llu ns\n", READ_ONCE(client->copy_ns));
	vnpu_show_memory(p, file);
}
