// SPDX-License-Identifier: GPL-2.0-only
/* DRM_IOCTL_VNPU_QUERY. */

#include <drm/drm_drv.h>
#include <drm/drm_file.h>

#include "vnpu_bo.h"
#include "vnpu_client.h"
#include "vnpu_hw.h"
#include "vnpu_params.h"
#include "vnpu_query.h"
#include "vnpu_queue.h"
#include "vnpu_uaccess.h"
#include "vnpu_vm.h"

union vnpu_answer {
	struct drm_vnpu_properties properties;
	struct drm_vnpu_limits limits;
	struct drm_vnpu_memory memory;
	u64 counters[VNPU_COUNTER_COUNT];
	struct drm_vnpu_time time;
	struct drm_vnpu_status status;
};

static void vnpu_query_limits(struct drm_vnpu_limits *limits)
{
	limits->va_start = VNPU_VM_START;
	limits->va_end = VNPU_VM_END;
	limits->page_size = PAGE_SIZE;
	limits->large_page_size = VNPU_LARGE_PAGE_SIZE;
	limits->default_time_limit_ns = vnpu_time_limit_ns();
	limits->hang_limit_ns = vnpu_hang_limit_ns();
	limits->wall_time_limit_ns = vnpu_wall_limit_ns();
	limits->max_vms = VNPU_CLIENT_MAX_VMS;
	limits->max_queues = VNPU_CLIENT_MAX_QUEUES;
	limits->max_mappings = VNPU_VM_MAX_MAPPINGS;
	limits->max_queued_jobs = VNPU_QUEUE_MAX_JOBS;
	limits->priority_mask = BIT(DRM_VNPU_PRIORITY_NORMAL) | BIT(DRM_VNPU_PRIORITY_LOW);
	if (ns_capable_noaudit(&init_user_ns, CAP_SYS_NICE))
		limits->priority_mask |= BIT(DRM_VNPU_PRIORITY_HIGH);
}

static void vnpu_query_memory(struct vnpu_client *client, struct drm_vnpu_memory *memory)
{
	memory->vram_size = client->vdev->properties.vram_size;
	memory->vram_used = vnpu_vram_used(client->vdev);

	spin_lock(&client->memory_lock);
	memory->client_vram = client->vram;
	memory->client_system = client->system;
	memory->client_limit = client->memory_limit;
	spin_unlock(&client->memory_lock);
}

static int vnpu_query_time(struct vnpu_device *vdev, struct drm_vnpu_time *time)
{
	int ret;
	int idx;

	if (!drm_dev_enter(&vdev->drm, &idx))
		return -ENODEV;

	ret = vnpu_hw_acquire(vdev);
	if (!ret) {
		preempt_disable();
		time->cpu_before_ns = ktime_get_ns();
		time->device_ns = vnpu_read(vdev, VNPU_REG_TIME);
		time->cpu_after_ns = ktime_get_ns();
		preempt_enable();
		vnpu_hw_release(vdev);
	}

	drm_dev_exit(idx);
	return time->device_ns == U64_MAX ? -ENODEV : ret;
}

static int vnpu_query_status(struct vnpu_device *vdev, struct drm_vnpu_status *status)
{
	guard(mutex)(&vdev->hw.lock);

	status->reset_count = atomic64_read(&vdev->recovery.reset_count);
	if (!vdev->hw.on) {
		status->power_state = DRM_VNPU_POWER_SUSPENDED;
		return 0;
	}

	status->power_state = DRM_VNPU_POWER_ACTIVE;
	status->temperature_mc = vnpu_read(vdev, VNPU_REG_TEMPERATURE);
	status->power_uw = vnpu_read(vdev, VNPU_REG_POWER);
	status->clock_hz = vnpu_read(vdev, VNPU_REG_CLOCK);
	return status->clock_hz == U64_MAX ? -ENODEV : 0;
}

/* Returns the answer's size or a negative error. */
static int vnpu_query(struct vnpu_client *client, u32 type, union vnpu_answer *answer)
{
	struct vnpu_device *vdev = client->vdev;

	switch (type) {
	case DRM_VNPU_QUERY_PROPERTIES:
		answer->properties = vdev->properties;
		return sizeof(answer->properties);
	case DRM_VNPU_QUERY_LIMITS:
		vnpu_query_limits(&answer->limits);
		return sizeof(answer->limits);
	case DRM_VNPU_QUERY_MEMORY:
		vnpu_query_memory(client, &answer->memory);
		return sizeof(answer->memory);
	case DRM_VNPU_QUERY_COUNTERS:
		vnpu_hw_read_counters(vdev, answer->counters);
		return sizeof(answer->counters);
	case DRM_VNPU_QUERY_TIME:
		return vnpu_query_time(vdev, &answer->time) ?: (int)sizeof(answer->time);
	case DRM_VNPU_QUERY_STATUS:
		return vnpu_query_status(vdev, &answer->status) ?: (int)sizeof(answer->status);
	default:
		return -EINVAL;
	}
}

int vnpu_query_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_query *args = data;
	union vnpu_answer answer;
	int size, ret;

	memset(&answer, 0, sizeof(answer));
	size = vnpu_query(file->driver_priv, args->type, &answer);
	if (size < 0)
		return size;

	ret = vnpu_write_user_struct(args->pointer, args->size, &answer, size);
	if (!ret)
		args->size = size;
	return ret;
}
