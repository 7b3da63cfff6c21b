// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stopping and starting at the kernel's request: runtime PM, system sleep, PCI
 * errors and PCI resets. Each unfinished job holds a power reference, so only
 * system sleep and a PCI reset find jobs running; those are preempted and go on.
 */

#include <drm/drm_print.h>

#include "vnpu_bo.h"
#include "vnpu_pm.h"
#include "vnpu_recovery.h"

#define VNPU_AUTOSUSPEND_DELAY_MS	5000

static int vnpu_pm_suspend(struct device *dev)
{
	struct vnpu_device *vdev = dev_get_drvdata(dev);

	/* Now, rather than waking for it later. */
	vnpu_vram_discard(vdev);

	guard(mutex)(&vdev->control_lock);
	vnpu_suspend(vdev);
	return 0;
}

/* An error here would only disable runtime PM; a lost device tells its users itself. */
static int vnpu_pm_resume(struct device *dev)
{
	struct vnpu_device *vdev = dev_get_drvdata(dev);

	guard(mutex)(&vdev->control_lock);
	vnpu_start_or_abandon(vdev);
	pm_runtime_mark_last_busy(dev);
	return 0;
}

static int vnpu_pm_freeze(struct device *dev)
{
	struct vnpu_device *vdev = dev_get_drvdata(dev);

	if (vnpu_vram_used(vdev)) {
		drm_err(&vdev->drm, "cannot hibernate: VRAM is in use, and would be lost\n");
		return -EBUSY;
	}

	return vnpu_pm_suspend(dev);
}

const struct dev_pm_ops vnpu_pm_ops = {
	.suspend = pm_sleep_ptr(vnpu_pm_suspend),
	.resume = pm_sleep_ptr(vnpu_pm_resume),
	.freeze = pm_sleep_ptr(vnpu_pm_freeze),
	.thaw = pm_sleep_ptr(vnpu_pm_resume),
	.poweroff = pm_sleep_ptr(vnpu_pm_suspend),
	.restore = pm_sleep_ptr(vnpu_pm_resume),
	RUNTIME_PM_OPS(vnpu_pm_suspend, vnpu_pm_resume, NULL)
};

/* Even a non-fatal error means a lost transaction, so the running jobs cannot be trusted. */
static pci_ers_result_t vnpu_pci_error_detected(struct pci_dev *pdev, pci_channel_state_t state)
{
	struct vnpu_device *vdev = pci_get_drvdata(pdev);

	if (state == pci_channel_io_perm_failure) {
		drm_err(&vdev->drm, "device lost: PCI error recovery failed\n");
		vnpu_abandon(vdev);
		return PCI_ERS_RESULT_DISCONNECT;
	}

	guard(mutex)(&vdev->control_lock);
	vnpu_stop_for_pci_recovery(vdev);
	return PCI_ERS_RESULT_NEED_RESET;
}

static pci_ers_result_t vnpu_pci_slot_reset(struct pci_dev *pdev)
{
	struct vnpu_device *vdev = pci_get_drvdata(pdev);

	guard(mutex)(&vdev->control_lock);
	vnpu_start_after_pci_recovery(vdev);
	return vnpu_device_is_lost(vdev) ? PCI_ERS_RESULT_DISCONNECT : PCI_ERS_RESULT_RECOVERED;
}

static void vnpu_pci_reset_prepare(struct pci_dev *pdev)
{
	pm_runtime_get_sync(&pdev->dev);
	vnpu_pm_suspend(&pdev->dev);
}

static void vnpu_pci_reset_done(struct pci_dev *pdev)
{
	vnpu_pm_resume(&pdev->dev);
	vnpu_pm_put(pci_get_drvdata(pdev));
}

const struct pci_error_handlers vnpu_pci_error_handlers = {
	.error_detected = vnpu_pci_error_detected,
	.slot_reset = vnpu_pci_slot_reset,
	.reset_prepare = vnpu_pci_reset_prepare,
	.reset_done = vnpu_pci_reset_done,
};

/* The PCI core holds a reference over probe, and expects it back on removal. */
void vnpu_pm_init(struct vnpu_device *vdev)
{
	struct device *dev = vdev->drm.dev;

	pm_runtime_set_autosuspend_delay(dev, VNPU_AUTOSUSPEND_DELAY_MS);
	pm_runtime_use_autosuspend(dev);
	pm_runtime_allow(dev);
	vnpu_pm_put(vdev);
}

void vnpu_pm_fini(struct vnpu_device *vdev)
{
	struct device *dev = vdev->drm.dev;

	pm_runtime_get_noresume(dev);
	pm_runtime_forbid(dev);
	pm_runtime_dont_use_autosuspend(dev);
}
