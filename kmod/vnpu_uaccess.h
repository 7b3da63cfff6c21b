/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_UACCESS_H
#define VNPU_UACCESS_H

#include <linux/types.h>

struct drm_vnpu_array;

void *vnpu_read_user_array(const struct drm_vnpu_array *array, size_t size, size_t first_size);
int vnpu_write_user_struct(u64 pointer, u32 room, const void *value, size_t size);

#endif
