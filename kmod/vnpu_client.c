// SPDX-License-Identifier: GPL-2.0-only
/* Open files: their settings and what they use. */

#include <drm/drm_drv.h>
#include <drm/drm_file.h>

#include "vnpu_client.h"
#include "vnpu_params.h"
#include "vnpu_pm.h"
#include "vnpu_queue.h"
#include "vnpu_vm.h"

static void vnpu_client_release(struct kref *refcount)
{
	kfree(container_of(refcount, struct vnpu_client, refcount));
}

static u64 *vnpu_client_usage(struct vnpu_client *client, enum drm_vnpu_placement placement)
{
	return placement == DRM_VNPU_PLACEMENT_VRAM ? &client->vram : &client->system;
}

int vnpu_client_charge(struct vnpu_client *client, enum drm_vnpu_placement placement, u64 size)
{
	bool fits;

	spin_lock(&client->memory_lock);
	fits = !client->memory_limit ||
	       client->vram + client->system + size <= client->memory_limit;
	if (fits)
		*vnpu_client_usage(client, placement) += size;
	spin_unlock(&client->memory_lock);
	if (!fits)
		return -ENOMEM;

	kref_get(&client->refcount);
	return 0;
}

void vnpu_client_uncharge(struct vnpu_client *client, enum drm_vnpu_placement placement, u64 size)
{
	spin_lock(&client->memory_lock);
	*vnpu_client_usage(client, placement) -= size;
	spin_unlock(&client->memory_lock);

	kref_put(&client->refcount, vnpu_client_release);
}

int vnpu_client_open(struct drm_device *drm, struct drm_file *file)
{
	struct vnpu_device *vdev = to_vnpu_device(drm);
	struct vnpu_client *client;

	client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);
	if (!client)
		return -ENOMEM;

	kref_init(&client->refcount);
	client->vdev = vdev;
	client->id = file->client_id;
	client->pid = task_tgid_nr(current);
	get_task_comm(client->comm, current);
	xa_init_flags(&client->vms.objects, XA_FLAGS_ALLOC1);
	xa_init_flags(&client->queues.objects, XA_FLAGS_ALLOC1);
	spin_lock_init(&client->memory_lock);
	client->memory_limit = vnpu_client_memory_limit();

	guard(mutex)(&vdev->clients_lock);

	if (vnpu_device_is_lost(vdev)) {
		kfree(client);
		return -ENODEV;
	}

	list_add_tail(&client->link, &vdev->clients);
	file->driver_priv = client;
	return 0;
}

/* Takes away all that ties a client to the hardware. It waits for no job. */
static void vnpu_client_evict(struct vnpu_client *client)
{
	unsigned long id;
	void *object;

	lockdep_assert_held(&client->vdev->clients_lock);

	xa_for_each(&client->queues.objects, id, object)
		vnpu_queue_destroy(vnpu_ids_take(&client->queues, id));
	xa_for_each(&client->vms.objects, id, object)
		vnpu_vm_destroy(vnpu_ids_take(&client->vms, id));

	if (atomic_xchg(&client->keep_awake, 0))
		vnpu_pm_put(client->vdev);
}

void vnpu_client_close(struct drm_device *drm, struct drm_file *file)
{
	struct vnpu_client *client = file->driver_priv;

	scoped_guard(mutex, &client->vdev->clients_lock) {
		vnpu_client_evict(client);
		list_del(&client->link);
	}

	xa_destroy(&client->queues.objects);
	xa_destroy(&client->vms.objects);
	kref_put(&client->refcount, vnpu_client_release);
}

/* After drm_dev_unplug(), so no ioctl is making or destroying an object. */
void vnpu_clients_evict(struct vnpu_device *vdev)
{
	struct vnpu_client *client;

	guard(mutex)(&vdev->clients_lock);
	list_for_each_entry(client, &vdev->clients, link)
		vnpu_client_evict(client);
}

static int vnpu_client_set_keep_awake(struct vnpu_client *client, bool awake)
{
	struct vnpu_device *vdev = client->vdev;
	int ret = 0;
	int idx;

	if (!drm_dev_enter(&vdev->drm, &idx))
		return -ENODEV;

	if (awake)
		ret = vnpu_pm_get(vdev);
	if (!ret && atomic_xchg(&client->keep_awake, awake))
		vnpu_pm_put(vdev);

	drm_dev_exit(idx);
	return ret;
}

static int vnpu_client_set_memory_limit(struct vnpu_client *client, u64 limit)
{
	u64 ceiling = vnpu_client_memory_limit();

	if (ceiling && (!limit || limit > ceiling) && !capable(CAP_SYS_RESOURCE))
		return -EPERM;

	spin_lock(&client->memory_lock);
	client->memory_limit = limit;
	spin_unlock(&client->memory_lock);
	return 0;
}

int vnpu_set_param_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_set_param *args = data;

	if (args->pad)
		return -EINVAL;

	switch (args->param) {
	case DRM_VNPU_PARAM_KEEP_AWAKE:
		if (args->value > 1)
			return -EINVAL;
		return vnpu_client_set_keep_awake(file->driver_priv, args->value);
	case DRM_VNPU_PARAM_MEMORY_LIMIT:
		return vnpu_client_set_memory_limit(file->driver_priv, args->value);
	default:
		return -EINVAL;
	}
}
