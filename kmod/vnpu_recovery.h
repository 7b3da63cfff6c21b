/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_RECOVERY_H
#define VNPU_RECOVERY_H

struct vnpu_device;

/* These need control_lock. */
int vnpu_start(struct vnpu_device *vdev);
void vnpu_start_or_abandon(struct vnpu_device *vdev);
void vnpu_suspend(struct vnpu_device *vdev);
void vnpu_stop_after_failure(struct vnpu_device *vdev, const char *reason);
void vnpu_stop_for_pci_recovery(struct vnpu_device *vdev);
void vnpu_start_after_pci_recovery(struct vnpu_device *vdev);
void vnpu_recover_locked(struct vnpu_device *vdev, const char *reason);

/* These take it. */
void vnpu_recover(struct vnpu_device *vdev, const char *reason);
void vnpu_abandon(struct vnpu_device *vdev);

void vnpu_monitor_init(struct vnpu_device *vdev);
void vnpu_monitor_fini(struct vnpu_device *vdev);
void vnpu_monitor_kick(struct vnpu_device *vdev);

#endif
