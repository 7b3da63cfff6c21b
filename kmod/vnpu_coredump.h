/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_COREDUMP_H
#define VNPU_COREDUMP_H

struct vnpu_device;

int vnpu_coredump_init(struct vnpu_device *vdev);
void vnpu_coredump_fini(struct vnpu_device *vdev);
void vnpu_coredump_capture(struct vnpu_device *vdev, const char *reason);

#endif
