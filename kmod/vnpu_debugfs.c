// SPDX-License-Identifier: GPL-2.0-only
/* debugfs: what the driver holds, the firmware's log, and failures on command. */

#include <linux/debugfs.h>
#include <linux/seq_file.h>
#include <linux/string_helpers.h>

#include <drm/drm_debugfs.h>

#include <vnpu/hw/injection.h>

#include "vnpu_bo.h"
#include "vnpu_client.h"
#include "vnpu_debugfs.h"
#include "vnpu_fw.h"
#include "vnpu_hw.h"
#include "vnpu_job.h"
#include "vnpu_pm.h"
#include "vnpu_queue.h"
#include "vnpu_recovery.h"
#include "vnpu_vm.h"

#define VNPU_MAX_PINGS	10000

/* The tables' lines could otherwise be forged by a label or a process's name. */
static void vnpu_debugfs_end_with_name(struct seq_file *m, const char *name)
{
	seq_puts(m, " \"");
	seq_escape_str(m, name, ESCAPE_ANY_NP | ESCAPE_APPEND, "\"\\");
	seq_puts(m, "\"\n");
}

static struct vnpu_device *vnpu_debugfs_device(struct seq_file *m)
{
	struct drm_debugfs_entry *entry = m->private;

	return to_vnpu_device(entry->dev);
}

static int vnpu_debugfs_state(struct seq_file *m, void *unused)
{
	struct vnpu_device *vdev = vnpu_debugfs_device(m);
	const char *state = READ_ONCE(vdev->fw.running) ? "running" : "stopped";

	seq_printf(m, "state: %s\n", vnpu_device_is_lost(vdev) ? "lost" : state);
	seq_printf(m, "firmware: %s\n", vdev->properties.firmware_version);
	seq_printf(m, "resets: %lld\n", atomic64_read(&vdev->recovery.reset_count));
	seq_printf(m, "vram used: %llu\n", vnpu_vram_used(vdev));
	seq_printf(m, "system memory used: %lld\n", atomic64_read(&vdev->memory.system_used));
	return 0;
}

static int vnpu_debugfs_buffers(struct seq_file *m, void *unused)
{
	static const char *const placements[] = {
		[DRM_VNPU_PLACEMENT_VRAM] = "vram",
		[DRM_VNPU_PLACEMENT_SYSTEM] = "system",
		[DRM_VNPU_PLACEMENT_USERPTR] = "userptr",
		[DRM_VNPU_PLACEMENT_IMPORTED] = "imported",
	};
	struct vnpu_device *vdev = vnpu_debugfs_device(m);
	struct vnpu_bo *bo;

	guard(mutex)(&vdev->memory.bos_lock);

	list_for_each_entry(bo, &vdev->memory.bos, link) {
		seq_printf(m, "%-8s size %zu extents %zu client %llu", placements[bo->placement],
			   bo->base.size, bo->extent_count, bo->owner ? bo->owner->id : 0);
		vnpu_debugfs_end_with_name(m, bo->label);
	}

	return 0;
}

static void vnpu_debugfs_vm(struct seq_file *m, struct vnpu_client *client, struct vnpu_vm *vm)
{
	struct drm_gpuva *va;

	guard(mutex)(&vm->lock);

	seq_printf(m, "client %llu vm %u space %u tables %u %s pid %d", client->id, vm->id,
		   vm->space.number, vm->space.table_count,
		   READ_ONCE(vm->banned) ? "banned" : "usable", client->pid);
	vnpu_debugfs_end_with_name(m, client->comm);

	guard(mutex)(&client->vdev->memory.bos_lock);

	drm_gpuvm_for_each_va(va, &vm->base) {
		u32 flags = to_vnpu_mapping(va)->flags;

		seq_printf(m, "  %#014llx-%#014llx r%c%c offset %#llx", va->va.addr,
			   va->va.addr + va->va.range, flags & DRM_VNPU_BIND_READ_ONLY ? '-' : 'w',
			   flags & DRM_VNPU_BIND_EXECUTE ? 'x' : '-', va->gem.offset);
		vnpu_debugfs_end_with_name(m, to_vnpu_bo(va->gem.obj)->label);
	}
}

static int vnpu_debugfs_vms(struct seq_file *m, void *unused)
{
	struct vnpu_device *vdev = vnpu_debugfs_device(m);
	struct vnpu_client *client;
	struct vnpu_vm *vm;
	unsigned long id;

	guard(mutex)(&vdev->clients_lock);

	list_for_each_entry(client, &vdev->clients, link) {
		xa_for_each(&client->vms.objects, id, vm) {
			vm = vnpu_vm_lookup(client, id);
			if (vm) {
				vnpu_debugfs_vm(m, client, vm);
				vnpu_vm_put(vm);
			}
		}
	}

	return 0;
}

static int vnpu_debugfs_queues(struct seq_file *m, void *unused)
{
	static const char *const priorities[] = {
		[VNPU_FW_PRIORITY_LOW] = "low",
		[VNPU_FW_PRIORITY_NORMAL] = "normal",
		[VNPU_FW_PRIORITY_HIGH] = "high",
	};
	struct vnpu_device *vdev = vnpu_debugfs_device(m);
	struct vnpu_queue *queue;

	spin_lock_irq(&vdev->job_lock);
	list_for_each_entry(queue, &vdev->queues, link) {
		vnpu_jobs_update(queue);
		seq_printf(m, "client %llu queue %u hw %u vm %u %s", queue->client->id, queue->id,
			   queue->number, queue->vm->id, priorities[queue->priority]);
		seq_printf(m, " status %#llx", vnpu_queue_status_address(queue));
		seq_printf(m, " submitted %llu pushed %llu completed %llu", queue->submitted,
			   queue->pushed, queue->completed);
		if (queue->first_failed)
			seq_printf(m, " failed %llu (%s)", queue->first_failed,
				   vnpu_fault_cause_text(queue->fault.cause));
		seq_putc(m, '\n');
	}
	spin_unlock_irq(&vdev->job_lock);
	return 0;
}

static int vnpu_debugfs_firmware_log(struct seq_file *m, void *unused)
{
	char *text = kvmalloc(VNPU_FW_LOG_CAPACITY, GFP_KERNEL);

	if (!text)
		return -ENOMEM;

	seq_write(m, text, vnpu_fw_read_log(vnpu_debugfs_device(m), text));
	kvfree(text);
	return 0;
}

static const struct drm_debugfs_info vnpu_debugfs_files[] = {
	{ .name = "state", .show = vnpu_debugfs_state },
	{ .name = "buffers", .show = vnpu_debugfs_buffers },
	{ .name = "vms", .show = vnpu_debugfs_vms },
	{ .name = "queues", .show = vnpu_debugfs_queues },
	{ .name = "firmware_log", .show = vnpu_debugfs_firmware_log },
};

#define VNPU_INJECTION(id, value, name) { #id, value, name },

static const struct {
	const char *id;
	enum vnpu_injection kind;
	const char *name;
} vnpu_injections[] = { VNPU_FOR_EACH_INJECTION(VNPU_INJECTION) };

static int vnpu_debugfs_inject_show(struct seq_file *m, void *unused)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(vnpu_injections); i++)
		seq_printf(m, "%-20s VNPU_INJECT_%s\n", vnpu_injections[i].name,
			   vnpu_injections[i].id);

	return 0;
}

static int vnpu_debugfs_inject(struct vnpu_device *vdev, const char *name, u64 argument)
{
	unsigned int i;
	int ret;

	for (i = 0; i < ARRAY_SIZE(vnpu_injections); i++) {
		if (strcmp(name, vnpu_injections[i].name))
			continue;

		ret = vnpu_hw_acquire(vdev);
		if (ret)
			return ret;

		vnpu_write(vdev, VNPU_REG_INJECT_ARGUMENT, argument);
		vnpu_write(vdev, VNPU_REG_INJECT_KIND, vnpu_injections[i].kind);
		vnpu_hw_release(vdev);
		return 0;
	}

	return -EINVAL;
}

/* Takes "KIND" or "KIND ARGUMENT". */
static ssize_t vnpu_debugfs_inject_write(struct file *file, const char __user *text, size_t size,
					 loff_t *position)
{
	char line[64] = {};
	u64 argument = 0;
	char *name, *rest;

	if (size >= sizeof(line))
		return -EINVAL;
	if (copy_from_user(line, text, size))
		return -EFAULT;

	rest = strim(line);
	name = strsep(&rest, " ");
	if (rest && kstrtou64(skip_spaces(rest), 0, &argument))
		return -EINVAL;

	return vnpu_debugfs_inject(file_inode(file)->i_private, name, argument) ?: (ssize_t)size;
}
DEFINE_SHOW_STORE_ATTRIBUTE(vnpu_debugfs_inject);

static int vnpu_debugfs_reset(void *data, u64 value)
{
	struct vnpu_device *vdev = data;
	int ret;

	if (value != 1)
		return -EINVAL;

	ret = vnpu_pm_get(vdev);
	if (ret)
		return ret;

	vnpu_recover(vdev, "asked for through debugfs");
	vnpu_pm_put(vdev);
	return vnpu_device_is_lost(vdev) ? -ENODEV : 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(vnpu_debugfs_reset_fops, NULL, vnpu_debugfs_reset, "%llu\n");

static int vnpu_debugfs_ping_once(struct vnpu_device *vdev)
{
	guard(mutex)(&vdev->control_lock);

	if (!vdev->fw.running)
		return -ENODEV;
	if (!vnpu_fw_ping(vdev))
		return 0;

	vnpu_recover_locked(vdev, "no answer to a ping");
	return -EIO;
}

/* A ping is the shortest way to the firmware and back: the floor under a job's latency. */
static int vnpu_debugfs_ping(void *data, u64 count)
{
	struct vnpu_device *vdev = data;
	int ret;

	if (count > VNPU_MAX_PINGS)
		return -EINVAL;

	ret = vnpu_pm_get(vdev);
	if (ret)
		return ret;

	while (!ret && count--)
		ret = vnpu_debugfs_ping_once(vdev);

	vnpu_pm_put(vdev);
	return ret;
}
DEFINE_DEBUGFS_ATTRIBUTE(vnpu_debugfs_ping_fops, NULL, vnpu_debugfs_ping, "%llu\n");

/* drm_dev_unplug() removes the files, and waits for their readers and writers. */
void vnpu_debugfs_init(struct vnpu_device *vdev)
{
	struct dentry *root = vdev->drm.debugfs_root;

	drm_debugfs_add_files(&vdev->drm, vnpu_debugfs_files, ARRAY_SIZE(vnpu_debugfs_files));
	debugfs_create_file("inject", 0600, root, vdev, &vnpu_debugfs_inject_fops);
	debugfs_create_file_unsafe("reset", 0200, root, vdev, &vnpu_debugfs_reset_fops);
	debugfs_create_file_unsafe("ping", 0200, root, vdev, &vnpu_debugfs_ping_fops);
}
