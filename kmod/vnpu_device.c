// SPDX-License-Identifier: GPL-2.0-only
/* Bringing the blocks up in order, and taking them down. */

#include <linux/interrupt.h>

#include <drm/drm_drv.h>
#include <drm/drm_managed.h>
#include <drm/drm_print.h>

#include "vnpu_bo.h"
#include "vnpu_client.h"
#include "vnpu_coredump.h"
#include "vnpu_debugfs.h"
#include "vnpu_device.h"
#include "vnpu_fw.h"
#include "vnpu_hw.h"
#include "vnpu_hwmon.h"
#include "vnpu_job.h"
#include "vnpu_pm.h"
#include "vnpu_recovery.h"

static irqreturn_t vnpu_job_irq(int irq, void *data)
{
	vnpu_jobs_poll(data);
	return IRQ_HANDLED;
}

static irqreturn_t vnpu_mailbox_irq(int irq, void *data)
{
	struct vnpu_device *vdev = data;

	wake_up(&vdev->fw.wait);
	return IRQ_HANDLED;
}

static irqreturn_t vnpu_state_irq(int irq, void *data)
{
	struct vnpu_device *vdev = data;

	wake_up(&vdev->fw.wait);
	if (vnpu_read(vdev, VNPU_REG_CORE_STATE) == VNPU_CORE_HALTED)
		vnpu_monitor_kick(vdev);
	return IRQ_HANDLED;
}

static const struct {
	irq_handler_t handler;
	const char *name;
} vnpu_irqs[VNPU_INTERRUPT_COUNT] = {
	[VNPU_INTERRUPT_JOB] = { vnpu_job_irq, "job" },
	[VNPU_INTERRUPT_MAILBOX] = { vnpu_mailbox_irq, "mailbox" },
	[VNPU_INTERRUPT_STATE] = { vnpu_state_irq, "state" },
};

static void vnpu_irqs_free(struct vnpu_device *vdev, unsigned int count)
{
	while (count--)
		pci_free_irq(vnpu_pci_dev(vdev), count, vdev);
}

static int vnpu_irqs_request(struct vnpu_device *vdev)
{
	struct pci_dev *pdev = vnpu_pci_dev(vdev);
	unsigned int i;
	int ret;

	for (i = 0; i < ARRAY_SIZE(vnpu_irqs); i++) {
		ret = pci_request_irq(pdev, i, vnpu_irqs[i].handler, NULL, vdev, "vnpu-%s@%s",
				      vnpu_irqs[i].name, pci_name(pdev));
		if (ret) {
			vnpu_irqs_free(vdev, i);
			return ret;
		}
	}

	return 0;
}

static void vnpu_device_release(struct drm_device *drm, void *unused)
{
	struct vnpu_device *vdev = to_vnpu_device(drm);

	destroy_workqueue(vdev->wq);
	ida_destroy(&vdev->queue_ids);
	ida_destroy(&vdev->space_ids);
}

/* What must last until the last file is closed, which may be long after removal. */
static int vnpu_device_init_software(struct vnpu_device *vdev)
{
	struct drm_device *drm = &vdev->drm;

	ida_init(&vdev->space_ids);
	ida_init(&vdev->queue_ids);
	spin_lock_init(&vdev->job_lock);
	INIT_LIST_HEAD(&vdev->queues);
	INIT_LIST_HEAD(&vdev->busy_queues);
	INIT_LIST_HEAD(&vdev->clients);
	INIT_LIST_HEAD(&vdev->memory.bos);
	INIT_LIST_HEAD(&vdev->hw.mapped_vram);
	init_waitqueue_head(&vdev->hw.wait);
	init_waitqueue_head(&vdev->fw.wait);
	vnpu_monitor_init(vdev);

	/* Bound to the submitter's CPU: waking another costs more than running a job. */
	vdev->wq = alloc_workqueue("vnpu", WQ_PERCPU | WQ_MEM_RECLAIM | WQ_HIGHPRI, 0);
	if (!vdev->wq)
		return -ENOMEM;

	return drmm_add_action_or_reset(drm, vnpu_device_release, NULL) ?:
	       drmm_mutex_init(drm, &vdev->control_lock) ?:
	       drmm_mutex_init(drm, &vdev->clients_lock) ?:
	       drmm_mutex_init(drm, &vdev->hw.lock) ?:
	       drmm_mutex_init(drm, &vdev->fw.space_lock) ?:
	       drmm_mutex_init(drm, &vdev->memory.vram_lock) ?:
	       drmm_mutex_init(drm, &vdev->memory.bos_lock) ?:
	       vnpu_coredump_init(vdev);
}

/* Leaves the hardware reset, every fence signalled and nothing in the background. */
static void vnpu_device_halt(struct vnpu_device *vdev)
{
	vnpu_abandon(vdev);
	vnpu_irqs_free(vdev, ARRAY_SIZE(vnpu_irqs));
	vnpu_monitor_fini(vdev);
	vnpu_vram_stop_discarding(vdev);
	vnpu_coredump_fini(vdev);
}

int vnpu_device_init(struct vnpu_device *vdev)
{
	const struct drm_vnpu_properties *properties = &vdev->properties;
	int ret;

	ret = vnpu_device_init_software(vdev) ?:
	      vnpu_hw_init(vdev) ?:
	      vnpu_vram_init(vdev) ?:
	      vnpu_sysmem_init(vdev) ?:
	      vnpu_fw_init(vdev);
	if (ret)
		return ret;

	ret = vnpu_irqs_request(vdev);
	if (ret)
		goto err_fw_fini;

	scoped_guard(mutex, &vdev->control_lock)
		ret = vnpu_start(vdev);
	if (ret)
		goto err_halt;

	ret = vnpu_hwmon_init(vdev);
	if (ret)
		goto err_halt;

	ret = drm_dev_register(&vdev->drm, 0);
	if (ret)
		goto err_hwmon_fini;

	vnpu_debugfs_init(vdev);
	vnpu_pm_init(vdev);
	drm_info(&vdev->drm, "generation %u, %u tiles, %llu MiB of VRAM, firmware %s\n",
		 properties->generation, properties->tiles, properties->vram_size >> 20,
		 properties->firmware_version);
	return 0;

err_hwmon_fini:
	vnpu_hwmon_fini(vdev);
err_halt:
	vnpu_device_halt(vdev);
err_fw_fini:
	vnpu_fw_fini(vdev);
	return ret;
}

void vnpu_device_fini(struct vnpu_device *vdev)
{
	/* First, because it ends every wait that would hold up the unplug. */
	vnpu_device_halt(vdev);
	drm_dev_unplug(&vdev->drm);
	vnpu_hwmon_fini(vdev);

	/* Files and dma-bufs may stay open, but no DMA mapping may outlive the binding. */
	vnpu_clients_evict(vdev);
	vnpu_fw_fini(vdev);
	vnpu_bos_unmap_dma(vdev);
	vnpu_pm_fini(vdev);
}
