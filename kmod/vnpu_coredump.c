// SPDX-License-Identifier: GPL-2.0-only
/*
 * The device's state just before a reset, for devcoredump: a header, a record for
 * each queue, and the firmware's log. scripts/vnpu-coredump decodes it. Structures
 * may grow within a version.
 */

#include <linux/crc32.h>
#include <linux/devcoredump.h>
#include <linux/vmalloc.h>

#include <drm/drm_managed.h>

#include "vnpu_client.h"
#include "vnpu_coredump.h"
#include "vnpu_fw.h"
#include "vnpu_hw.h"
#include "vnpu_queue.h"
#include "vnpu_vm.h"

#define VNPU_DUMP_MAGIC		0x504d554455504e56ull /* "VNPUDUMP" */
#define VNPU_DUMP_VERSION	1

struct vnpu_dump {
	u64 magic;
	u32 checksum; /* CRC-32, as in zlib, of all that follows */
	u32 version;
	u32 header_size;
	u32 queue_size;
	u32 queue_count;
	u32 log_size;
	char reason[64];
	char device[16];
	char firmware_version[48];
	u32 generation;
	u32 tiles;
	u64 unix_time;
	u64 device_time_ns;
	u64 reset_count;
	u64 core_state;
	u64 halt_cause;
	u64 halt_pc;
	u64 halt_address;
	s64 temperature_mc;
	u64 clock_hz;
};

VNPU_ASSERT_SIZE(struct vnpu_dump, 240);

struct vnpu_dump_queue {
	u32 number;
	u32 space;
	u32 priority;
	u32 pid;
	char comm[16];
	u64 submitted;
	u64 pushed;
	struct vnpu_fw_job oldest; /* in the ring; zeros if that is empty */
	struct vnpu_queue_status status;
};

VNPU_ASSERT_SIZE(struct vnpu_dump_queue, 336);

#define VNPU_DUMP_MAX_SIZE \
	(sizeof(struct vnpu_dump) + VNPU_QUEUE_COUNT * sizeof(struct vnpu_dump_queue) + \
	 VNPU_FW_LOG_CAPACITY)

static size_t vnpu_dump_size(const struct vnpu_dump *dump)
{
	return dump->header_size + dump->queue_count * dump->queue_size + dump->log_size;
}

static void vnpu_coredump_queue(struct vnpu_dump_queue *record, struct vnpu_queue *queue)
{
	spin_lock_irq(&queue->vdev->job_lock);
	*record = (struct vnpu_dump_queue) {
		.number = queue->number,
		.space = queue->vm->space.number,
		.priority = queue->priority,
		.pid = queue->client->pid,
		.submitted = queue->submitted,
		.pushed = queue->pushed,
		.status = *queue->status,
	};
	strscpy(record->comm, queue->client->comm);
	if (queue->pushed > queue->completed)
		record->oldest = queue->ring[(queue->completed + 1) % VNPU_QUEUE_RING_ENTRIES];
	spin_unlock_irq(&queue->vdev->job_lock);

	/* A dump gives the limit's length, whichever kind it is. */
	record->oldest.time_limit_ns &= ~VNPU_FW_HANG_LIMIT;
}

void vnpu_coredump_capture(struct vnpu_device *vdev, const char *reason)
{
	const size_t checked_from = offsetofend(struct vnpu_dump, checksum);
	struct vnpu_dump *dump = vdev->recovery.dump;
	struct vnpu_dump_queue *records = (void *)(dump + 1);
	struct vnpu_queue *queue;

	lockdep_assert_held(&vdev->control_lock);

	*dump = (struct vnpu_dump) {
		.magic = VNPU_DUMP_MAGIC,
		.version = VNPU_DUMP_VERSION,
		.header_size = sizeof(*dump),
		.queue_size = sizeof(*records),
		.generation = vdev->properties.generation,
		.tiles = vdev->properties.tiles,
		.unix_time = ktime_get_real_seconds(),
		.device_time_ns = vnpu_read(vdev, VNPU_REG_TIME),
		/* The reset that follows is counted once it is done. */
		.reset_count = atomic64_read(&vdev->recovery.reset_count) + 1,
		.core_state = vnpu_read(vdev, VNPU_REG_CORE_STATE),
		.halt_cause = vnpu_read(vdev, VNPU_REG_HALT_CAUSE),
		.halt_pc = vnpu_read(vdev, VNPU_REG_HALT_PC),
		.halt_address = vnpu_read(vdev, VNPU_REG_HALT_ADDRESS),
		.temperature_mc = vnpu_read(vdev, VNPU_REG_TEMPERATURE),
		.clock_hz = vnpu_read(vdev, VNPU_REG_CLOCK),
	};
	strscpy(dump->reason, reason);
	strscpy(dump->device, dev_name(vdev->drm.dev));
	strscpy(dump->firmware_version, vdev->properties.firmware_version);

	list_for_each_entry(queue, &vdev->queues, link)
		vnpu_coredump_queue(&records[dump->queue_count++], queue);

	dump->log_size = vnpu_fw_read_log(vdev, (char *)&records[dump->queue_count]);
	dump->checksum = ~crc32_le(~0, (u8 *)dump + checked_from,
				   vnpu_dump_size(dump) - checked_from);
	schedule_work(&vdev->recovery.dump_work);
}

static void vnpu_coredump_work(struct work_struct *work)
{
	struct vnpu_device *vdev = container_of(work, struct vnpu_device, recovery.dump_work);
	struct vnpu_dump *copy = vmalloc(VNPU_DUMP_MAX_SIZE);

	if (!copy)
		return;

	scoped_guard(mutex, &vdev->control_lock)
		memcpy((void *)copy, vdev->recovery.dump, vnpu_dump_size(vdev->recovery.dump));

	dev_coredumpv(vdev->drm.dev, copy, vnpu_dump_size(copy), GFP_KERNEL);
}

static void vnpu_coredump_free(struct drm_device *drm, void *dump)
{
	vfree(dump);
}

int vnpu_coredump_init(struct vnpu_device *vdev)
{
	INIT_WORK(&vdev->recovery.dump_work, vnpu_coredump_work);

	vdev->recovery.dump = vmalloc(VNPU_DUMP_MAX_SIZE);
	if (!vdev->recovery.dump)
		return -ENOMEM;

	return drmm_add_action_or_reset(&vdev->drm, vnpu_coredump_free, vdev->recovery.dump);
}

void vnpu_coredump_fini(struct vnpu_device *vdev)
{
	cancel_work_sync(&vdev->recovery.dump_work);
	dev_coredump_put(vdev->drm.dev);
}
