/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_PM_H
#define VNPU_PM_H

#include <linux/pm_runtime.h>

#include "vnpu_device.h"

extern const struct dev_pm_ops vnpu_pm_ops;
extern const struct pci_error_handlers vnpu_pci_error_handlers;

void vnpu_pm_init(struct vnpu_device *vdev);
void vnpu_pm_fini(struct vnpu_device *vdev);

/* Waking can lose the device, so success here does not mean that it works. */
static inline int vnpu_pm_get(struct vnpu_device *vdev)
{
	return pm_runtime_resume_and_get(vdev->drm.dev);
}

/* Any context may call this. */
static inline void vnpu_pm_put(struct vnpu_device *vdev)
{
	pm_runtime_mark_last_busy(vdev->drm.dev);
	pm_runtime_put_autosuspend(vdev->drm.dev);
}

#endif
