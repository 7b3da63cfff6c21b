/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_HWMON_H
#define VNPU_HWMON_H

struct vnpu_device;

int vnpu_hwmon_init(struct vnpu_device *vdev);
void vnpu_hwmon_fini(struct vnpu_device *vdev);

#endif
