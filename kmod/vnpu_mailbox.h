/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_MAILBOX_H
#define VNPU_MAILBOX_H

#include <vnpu/hw/firmware.h>

struct vnpu_device;

int vnpu_mailbox_wait_for_boot(struct vnpu_device *vdev);
int vnpu_mailbox_call(struct vnpu_device *vdev, struct vnpu_fw_message *request);

#endif
