/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_FW_H
#define VNPU_FW_H

#include <linux/sizes.h>

#include <vnpu/hw/firmware.h>

struct vnpu_bo;
struct vnpu_device;

/* The firmware's address space: its own memory, then a window for each queue. */
#define VNPU_FW_IMAGE_ADDRESS		SZ_2M
#define VNPU_FW_BOOT_ADDRESS		SZ_4M
#define VNPU_FW_QUEUE_WINDOW_SIZE	SZ_4G
#define VNPU_FW_QUEUE_WINDOW(queue)	(((queue) + 1ull) * VNPU_FW_QUEUE_WINDOW_SIZE)

#define VNPU_FW_LOG_CAPACITY		SZ_32K

int vnpu_fw_init(struct vnpu_device *vdev);
void vnpu_fw_fini(struct vnpu_device *vdev);
int vnpu_fw_boot(struct vnpu_device *vdev);

int vnpu_fw_map(struct vnpu_device *vdev, u64 address, struct vnpu_bo *bo);
void vnpu_fw_unmap_queue(struct vnpu_device *vdev, u32 queue);

int vnpu_fw_ping(struct vnpu_device *vdev);
int vnpu_fw_queue_request(struct vnpu_device *vdev, enum vnpu_fw_request_type type, u32 queue);

size_t vnpu_fw_read_log(struct vnpu_device *vdev, char text[VNPU_FW_LOG_CAPACITY]);

#endif
