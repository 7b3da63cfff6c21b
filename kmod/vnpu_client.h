/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_CLIENT_H
#define VNPU_CLIENT_H

#include <linux/kref.h>
#include <linux/sched.h>

#include "vnpu_device.h"
#include "vnpu_ids.h"

/* No one client can take all of the device's. */
#define VNPU_CLIENT_MAX_VMS	64
#define VNPU_CLIENT_MAX_QUEUES	128

/**
 * struct vnpu_client - An open file.
 * @refcount: Held by the file and by each buffer charged to it.
 * @vdev: The device.
 * @link: In &vnpu_device.clients.
 * @id: DRM's number for it.
 * @pid: The process that opened it.
 * @comm: And its name.
 * @vms: Its address spaces.
 * @queues: Its queues.
 * @keep_awake: 1 while it holds a power reference.
 * @memory_lock: Guards the next three.
 * @vram: Bytes of VRAM charged to it.
 * @system: Bytes of system memory charged to it.
 * @memory_limit: On their sum; 0 for none.
 * @compute_ns: Its queues' time on the tiles, past ones too. Under job_lock.
 * @copy_ns: Likewise on the copy engine.
 */
struct vnpu_client {
	struct kref refcount;
	struct vnpu_device *vdev;
	struct list_head link;
	u64 id;
	pid_t pid;
	char comm[TASK_COMM_LEN];
	struct vnpu_ids vms;
	struct vnpu_ids queues;
	atomic_t keep_awake;
	spinlock_t memory_lock; /* see above */
	u64 vram;
	u64 system;
	u64 memory_limit;
	u64 compute_ns;
	u64 copy_ns;
};

int vnpu_client_open(struct drm_device *drm, struct drm_file *file);
void vnpu_client_close(struct drm_device *drm, struct drm_file *file);
void vnpu_clients_evict(struct vnpu_device *vdev);
int vnpu_set_param_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

int vnpu_client_charge(struct vnpu_client *client, enum drm_vnpu_placement placement, u64 size);
void vnpu_client_uncharge(struct vnpu_client *client, enum drm_vnpu_placement placement, u64 size);

#endif
