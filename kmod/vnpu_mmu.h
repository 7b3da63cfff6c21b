/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_MMU_H
#define VNPU_MMU_H

#include <linux/types.h>

#include <vnpu/hw/page_table.h>

struct vnpu_bo;
struct vnpu_device;
struct vnpu_table;

/**
 * struct vnpu_space - The page tables of one of the device's address spaces.
 * @vdev: The device.
 * @root: The top table.
 * @number: The hardware's number for the space.
 * @table_count: The tables in it, @root included.
 *
 * Its owner serialises calls, and keeps a buffer for as long as it is mapped.
 * They may reset the device, so control_lock must not be held.
 */
struct vnpu_space {
	struct vnpu_device *vdev;
	struct vnpu_table *root;
	u32 number;
	u32 table_count;
};

int vnpu_space_init(struct vnpu_space *space, struct vnpu_device *vdev, u32 number);
void vnpu_space_fini(struct vnpu_space *space);
int vnpu_space_map(struct vnpu_space *space, u64 address, struct vnpu_bo *bo, u64 offset,
		   u64 size, u64 permissions);
int vnpu_space_unmap(struct vnpu_space *space, u64 address, u64 size);

#endif
