// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Queues
 *
 * The firmware schedules between queues, so each has a drm_sched of its own with
 * one entity, which only resolves waits and keeps the ring from overflowing. With
 * one scheduler for the device, a full ring would hold up every client.
 *
 * While fw.running is set, the firmware has every queue on &vnpu_device.queues.
 * Otherwise it has none, and gets them at the next start; so a queue can be made
 * and destroyed while the device sleeps.
 */

#include <linux/nospec.h>

#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_print.h>

#include "vnpu_bo.h"
#include "vnpu_client.h"
#include "vnpu_fw.h"
#include "vnpu_job.h"
#include "vnpu_mailbox.h"
#include "vnpu_queue.h"
#include "vnpu_recovery.h"
#include "vnpu_vm.h"

/* Offsets in the queue's window; the first two are also offsets in its shared buffer. */
#define VNPU_QUEUE_STATUS_OFFSET	0
#define VNPU_QUEUE_RING_OFFSET		PAGE_SIZE
#define VNPU_QUEUE_SAVE_OFFSET		VNPU_LARGE_PAGE_SIZE

#define VNPU_QUEUE_SHARED_SIZE \
	(VNPU_QUEUE_RING_OFFSET + VNPU_QUEUE_RING_ENTRIES * sizeof(struct vnpu_fw_job))

static const enum vnpu_fw_priority vnpu_priorities[] = {
	[DRM_VNPU_PRIORITY_NORMAL] = VNPU_FW_PRIORITY_NORMAL,
	[DRM_VNPU_PRIORITY_LOW] = VNPU_FW_PRIORITY_LOW,
	[DRM_VNPU_PRIORITY_HIGH] = VNPU_FW_PRIORITY_HIGH,
};

/* Where the firmware sees the status page. */
u64 vnpu_queue_status_address(const struct vnpu_queue *queue)
{
	return VNPU_FW_QUEUE_WINDOW(queue->number) + VNPU_QUEUE_STATUS_OFFSET;
}

static int vnpu_queue_send_create(struct vnpu_queue *queue)
{
	u64 window = VNPU_FW_QUEUE_WINDOW(queue->number);
	struct vnpu_fw_create_queue request = {
		.header = { .type = VNPU_FW_CREATE_QUEUE, .size = sizeof(request) },
		.queue = queue->number,
		.space = queue->vm->space.number,
		.priority = queue->priority,
		.flags = queue->saved ? VNPU_FW_QUEUE_RESUME : 0,
		.ring_entries = VNPU_QUEUE_RING_ENTRIES,
		.ring_address = window + VNPU_QUEUE_RING_OFFSET,
		.status_address = vnpu_queue_status_address(queue),
		.save_address = window + VNPU_QUEUE_SAVE_OFFSET,
	};

	/* Whatever the reply, the job may move on from what was saved. */
	queue->saved = false;
	return vnpu_mailbox_call(queue->vdev, &request.header);
}

int vnpu_queues_resume(struct vnpu_device *vdev)
{
	struct vnpu_queue *queue;
	int ret;

	lockdep_assert_held(&vdev->control_lock);

	list_for_each_entry(queue, &vdev->queues, link) {
		ret = vnpu_queue_send_create(queue);
		if (ret)
			return ret;
	}

	list_for_each_entry(queue, &vdev->queues, link)
		vnpu_jobs_go_live(queue);
	return 0;
}

int vnpu_queues_suspend(struct vnpu_device *vdev)
{
	struct vnpu_queue *queue;
	int ret;

	lockdep_assert_held(&vdev->control_lock);

	list_for_each_entry(queue, &vdev->queues, link) {
		ret = vnpu_fw_queue_request(vdev, VNPU_FW_SUSPEND_QUEUE, queue->number);
		if (ret)
			return ret;
		queue->saved = true;
	}

	return 0;
}

static int vnpu_queue_register(struct vnpu_queue *queue)
{
	struct vnpu_device *vdev = queue->vdev;

	guard(mutex)(&vdev->control_lock);

	if (vnpu_device_is_lost(vdev))
		return -ENODEV;

	vnpu_jobs_poll(vdev);
	scoped_guard(spinlock_irq, &vdev->job_lock) {
		if (queue->vm->banned)
			return -ECANCELED;
		list_add_tail(&queue->link, &vdev->queues);
	}

	if (!vdev->fw.running)
		return 0;

	if (vnpu_queue_send_create(queue))
		vnpu_recover_locked(vdev, "a queue was not created");
	else
		vnpu_jobs_go_live(queue);
	return 0;
}

/* On return the device has let go of the queue, and all of its fences have signalled. */
static void vnpu_queue_unregister(struct vnpu_queue *queue)
{
	struct vnpu_device *vdev = queue->vdev;
	bool failed;

	guard(mutex)(&vdev->control_lock);

	scoped_guard(spinlock_irq, &vdev->job_lock)
		queue->live = false;

	failed = vdev->fw.running &&
		 vnpu_fw_queue_request(vdev, VNPU_FW_DESTROY_QUEUE, queue->number);
	if (failed)
		vnpu_stop_after_failure(vdev, "a queue was not destroyed");

	scoped_guard(spinlock_irq, &vdev->job_lock) {
		vnpu_jobs_close(queue, -ECANCELED);
		list_del(&queue->link);
	}

	if (failed)
		vnpu_start_or_abandon(vdev);
}

static int vnpu_queue_init_memory(struct vnpu_queue *queue)
{
	u64 window = VNPU_FW_QUEUE_WINDOW(queue->number);
	struct vnpu_device *vdev = queue->vdev;
	int ret;

	queue->shared = vnpu_bo_create_kernel(vdev, VNPU_QUEUE_SHARED_SIZE, "status and ring");
	if (IS_ERR(queue->shared))
		return PTR_ERR(queue->shared);
	queue->status = queue->shared->vaddr + VNPU_QUEUE_STATUS_OFFSET;
	queue->ring = queue->shared->vaddr + VNPU_QUEUE_RING_OFFSET;

	queue->save_area = vnpu_bo_create_save_area(queue->client);
	if (IS_ERR(queue->save_area)) {
		ret = PTR_ERR(queue->save_area);
		goto err_put_shared;
	}

	ret = drm_gem_create_mmap_offset(&queue->shared->base) ?:
	      vnpu_fw_map(vdev, window, queue->shared) ?:
	      vnpu_fw_map(vdev, window + VNPU_QUEUE_SAVE_OFFSET, queue->save_area);
	if (!ret)
		return 0;

	vnpu_fw_unmap_queue(vdev, queue->number);
	vnpu_bo_put(queue->save_area);
err_put_shared:
	vnpu_bo_put(queue->shared);
	return ret;
}

static void vnpu_queue_fini_memory(struct vnpu_queue *queue)
{
	vnpu_fw_unmap_queue(queue->vdev, queue->number);
	vnpu_bo_put(queue->save_area);
	vnpu_bo_put(queue->shared);
}

static int vnpu_queue_init_sched(struct vnpu_queue *queue)
{
	struct drm_gpu_scheduler *sched = &queue->sched;
	const struct drm_sched_init_args args = {
		.ops = &vnpu_sched_ops,
		.submit_wq = queue->vdev->wq,
		.num_rqs = 1,
		.credit_limit = VNPU_QUEUE_RING_ENTRIES,
		.timeout = MAX_SCHEDULE_TIMEOUT,
		.name = DRM_VNPU_DRIVER_NAME,
		.dev = queue->vdev->drm.dev,
	};
	int ret;

	ret = drm_sched_init(sched, &args);
	if (ret)
		return ret;

	ret = drm_sched_entity_init(&queue->entity, DRM_SCHED_PRIORITY_KERNEL, &sched, 1, NULL);
	if (ret)
		drm_sched_fini(sched);
	return ret;
}

static void vnpu_queue_fini_sched(struct vnpu_queue *queue)
{
	/* The queue is closed, so a submit that holds the lock is the last to push a job. */
	scoped_guard(mutex, &queue->submit_lock)
		drm_sched_entity_fini(&queue->entity);

	/* drm_sched_fini() would leak these. Their fences have signalled, so this is brief. */
	wait_event(queue->wait, !atomic_read(&queue->unfreed));
	drm_sched_fini(&queue->sched);
}

static void vnpu_queue_release(struct kref *refcount)
{
	struct vnpu_queue *queue = container_of(refcount, struct vnpu_queue, refcount);

	mutex_destroy(&queue->submit_lock);
	kfree(queue);
}

void vnpu_queue_put(struct vnpu_queue *queue)
{
	kref_put(&queue->refcount, vnpu_queue_release);
}

static struct vnpu_queue *vnpu_queue_alloc(struct vnpu_client *client, u32 id, u32 priority)
{
	struct vnpu_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);

	if (!queue)
		return NULL;

	kref_init(&queue->refcount);
	queue->vdev = client->vdev;
	queue->client = client;
	queue->id = id;
	queue->priority = vnpu_priorities[array_index_nospec(priority,
							     ARRAY_SIZE(vnpu_priorities))];
	queue->fence_context = dma_fence_context_alloc(1);
	queue->wake_at = U64_MAX;
	mutex_init(&queue->submit_lock);
	init_waitqueue_head(&queue->wait);
	INIT_LIST_HEAD(&queue->busy_link);
	INIT_LIST_HEAD(&queue->jobs);
	return queue;
}

static struct vnpu_queue *vnpu_queue_create(struct drm_file *file, u32 id,
					    const struct drm_vnpu_queue_create *args)
{
	struct vnpu_client *client = file->driver_priv;
	struct vnpu_device *vdev = client->vdev;
	struct vnpu_queue *queue;
	int ret;

	queue = vnpu_queue_alloc(client, id, args->priority);
	if (!queue)
		return ERR_PTR(-ENOMEM);

	queue->vm = vnpu_vm_get_for_queue(client, args->vm_id);
	if (!queue->vm) {
		ret = -ENOENT;
		goto err_put;
	}

	ret = ida_alloc_max(&vdev->queue_ids, VNPU_QUEUE_COUNT - 1, GFP_KERNEL);
	if (ret < 0)
		goto err_put_vm;
	queue->number = ret;

	ret = vnpu_queue_init_memory(queue);
	if (ret)
		goto err_free_number;

	ret = vnpu_queue_init_sched(queue);
	if (ret)
		goto err_fini_memory;

	ret = drm_vma_node_allow(&queue->shared->base.vma_node, file);
	if (ret)
		goto err_fini_sched;
	queue->file = file;

	ret = vnpu_queue_register(queue);
	if (ret)
		goto err_revoke;

	return queue;

err_revoke:
	drm_vma_node_revoke(&queue->shared->base.vma_node, file);
err_fini_sched:
	vnpu_queue_fini_sched(queue);
err_fini_memory:
	vnpu_queue_fini_memory(queue);
err_free_number:
	ida_free(&vdev->queue_ids, queue->number);
err_put_vm:
	vnpu_vm_put_for_queue(queue->vm);
err_put:
	vnpu_queue_put(queue);
	return ERR_PTR(ret);
}

/* Consumes the reference that its id held. */
void vnpu_queue_destroy(struct vnpu_queue *queue)
{
	vnpu_queue_unregister(queue);
	drm_vma_node_revoke(&queue->shared->base.vma_node, queue->file);
	vnpu_queue_fini_sched(queue);
	vnpu_queue_fini_memory(queue);
	ida_free(&queue->vdev->queue_ids, queue->number);
	vnpu_vm_put_for_queue(queue->vm);
	vnpu_queue_put(queue);
}

struct vnpu_queue *vnpu_queue_lookup(struct vnpu_client *client, u32 id)
{
	struct vnpu_queue *queue;

	xa_lock(&client->queues.objects);
	queue = xa_load(&client->queues.objects, id);
	if (queue)
		kref_get(&queue->refcount);
	xa_unlock(&client->queues.objects);
	return queue;
}

int vnpu_queue_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct vnpu_client *client = file->driver_priv;
	struct drm_vnpu_queue_create *args = data;
	struct vnpu_queue *queue;
	int ret, idx;
	u32 id;

	if (args->flags || args->pad || args->priority >= ARRAY_SIZE(vnpu_priorities))
		return -EINVAL;

	if (args->priority == DRM_VNPU_PRIORITY_HIGH && !capable(CAP_SYS_NICE))
		return -EACCES;

	if (!drm_dev_enter(drm, &idx))
		return -ENODEV;

	ret = vnpu_ids_reserve(&client->queues, VNPU_CLIENT_MAX_QUEUES, &id);
	if (ret)
		goto out_exit;

	queue = vnpu_queue_create(file, id, args);
	if (IS_ERR(queue)) {
		ret = PTR_ERR(queue);
		vnpu_ids_unreserve(&client->queues, id);
		goto out_exit;
	}

	args->queue_id = id;
	args->hw_queue = queue->number;
	args->status_offset = drm_vma_node_offset_addr(&queue->shared->base.vma_node);
	vnpu_ids_publish(&client->queues, id, queue);
out_exit:
	drm_dev_exit(idx);
	return ret;
}

int vnpu_queue_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct vnpu_client *client = file->driver_priv;
	struct drm_vnpu_queue_destroy *args = data;
	struct vnpu_queue *queue;
	int idx;

	if (args->pad)
		return -EINVAL;

	if (!drm_dev_enter(drm, &idx))
		return -ENODEV;

	queue = vnpu_ids_take(&client->queues, args->queue_id);
	if (queue)
		vnpu_queue_destroy(queue);

	drm_dev_exit(idx);
	return queue ? 0 : -ENOENT;
}

int vnpu_queue_state_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_queue_state *args = data;
	struct vnpu_queue *queue;

	if (args->pad)
		return -EINVAL;

	queue = vnpu_queue_lookup(file->driver_priv, args->queue_id);
	if (!queue)
		return -ENOENT;

	scoped_guard(spinlock_irq, &queue->vdev->job_lock) {
		vnpu_jobs_update(queue);
		args->submitted = queue->submitted;
		args->completed = queue->completed;
		args->first_failed = queue->first_failed;
		args->compute_ns = queue->compute_ns;
		args->copy_ns = queue->copy_ns;
	}

	vnpu_queue_put(queue);
	return 0;
}
