// SPDX-License-Identifier: GPL-2.0-only
/* Copying structures whose size user space may see differently. */

#include <linux/err.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <uapi/drm/vnpu_accel.h>

#include "vnpu_uaccess.h"

/**
 * vnpu_read_user_array() - Copy an array in.
 * @array: Its description.
 * @size: The size of an element today.
 * @first_size: The size of an element's first version.
 *
 * Return: the elements, for kvfree(); NULL if there are none; or an error pointer.
 */
void *vnpu_read_user_array(const struct drm_vnpu_array *array, size_t size, size_t first_size)
{
	u8 __user *source = u64_to_user_ptr(array->pointer);
	u8 *elements;
	size_t i;

	if (!array->count)
		return NULL;

	if (array->count > DRM_VNPU_MAX_ARRAY_COUNT || array->stride < first_size ||
	    array->stride > DRM_VNPU_MAX_ARRAY_STRIDE)
		return ERR_PTR(-EINVAL);

	elements = kvmalloc_array(array->count, size, GFP_KERNEL);
	if (!elements)
		return ERR_PTR(-ENOMEM);

	for (i = 0; i < array->count; i++) {
		int ret = copy_struct_from_user(elements + i * size, size,
						source + i * array->stride, array->stride);

		if (ret) {
			kvfree(elements);
			return ERR_PTR(ret);
		}
	}

	return elements;
}

/* Fills the caller's room with as much of @value as fits, and then with zeros. */
int vnpu_write_user_struct(u64 pointer, u32 room, const void *value, size_t size)
{
	u8 __user *destination = u64_to_user_ptr(pointer);

	if (!room)
		return 0;

	size = min_t(size_t, size, room);
	if (copy_to_user(destination, value, size) || clear_user(destination + size, room - size))
		return -EFAULT;

	return 0;
}
