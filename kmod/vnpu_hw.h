/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_HW_H
#define VNPU_HW_H

#include <linux/io.h>

#include "vnpu_device.h"

static inline u64 vnpu_read(struct vnpu_device *vdev, u32 reg)
{
	return readq(vdev->hw.regs + reg);
}

static inline void vnpu_write(struct vnpu_device *vdev, u32 reg, u64 value)
{
	writeq(value, vdev->hw.regs + reg);
}

/* Without a link, reads return all ones. */
static inline bool vnpu_hw_is_reachable(struct vnpu_device *vdev)
{
	return vnpu_read(vdev, VNPU_REG_MAGIC) == VNPU_MAGIC;
}

/*
 * Time-outs are counted in polls of this length, and only in those for which the
 * device has run. So neither a pause of the machine nor a busy host trips one.
 */
#define VNPU_POLL_MS	20

bool vnpu_hw_is_timed_out(struct vnpu_device *vdev, unsigned int *polls);

int vnpu_hw_init(struct vnpu_device *vdev);
void vnpu_hw_restore_config(struct vnpu_device *vdev);
int vnpu_hw_start(struct vnpu_device *vdev);
void vnpu_hw_stop(struct vnpu_device *vdev, bool reset);

int vnpu_hw_acquire(struct vnpu_device *vdev);
void vnpu_hw_release(struct vnpu_device *vdev);

int vnpu_hw_set_root(struct vnpu_device *vdev, u32 space, u64 entry);
int vnpu_hw_invalidate(struct vnpu_device *vdev, u32 space);
int vnpu_hw_clear_vram(struct vnpu_device *vdev, u64 offset, u64 size);
bool vnpu_hw_discard_vram(struct vnpu_device *vdev, u64 offset, u64 size);
void vnpu_hw_read_counters(struct vnpu_device *vdev, u64 counters[VNPU_COUNTER_COUNT]);

#endif
