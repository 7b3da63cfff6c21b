// SPDX-License-Identifier: GPL-2.0-only
/* The numbers by which a client names its objects. */

#include "vnpu_ids.h"

int vnpu_ids_reserve(struct vnpu_ids *ids, unsigned int limit, u32 *id)
{
	int ret;

	if (!atomic_add_unless(&ids->count, 1, limit))
		return -ENOSPC;

	ret = xa_alloc_cyclic(&ids->objects, id, NULL, xa_limit_31b, &ids->next, GFP_KERNEL);
	if (ret < 0) {
		atomic_dec(&ids->count);
		return ret;
	}

	return 0;
}

void vnpu_ids_unreserve(struct vnpu_ids *ids, u32 id)
{
	xa_release(&ids->objects, id);
	atomic_dec(&ids->count);
}

/* From here on, another thread can destroy the object. A reserved slot needs no memory. */
void vnpu_ids_publish(struct vnpu_ids *ids, u32 id, void *object)
{
	xa_store(&ids->objects, id, object, GFP_NOWAIT);
}

/* Removes a complete object and returns it, or NULL. A reservation is left alone. */
void *vnpu_ids_take(struct vnpu_ids *ids, u32 id)
{
	void *object;

	xa_lock(&ids->objects);
	object = xa_load(&ids->objects, id);
	if (object) {
		__xa_erase(&ids->objects, id);
		atomic_dec(&ids->count);
	}
	xa_unlock(&ids->objects);
	return object;
}
