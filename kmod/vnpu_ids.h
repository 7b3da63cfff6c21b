/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_IDS_H
#define VNPU_IDS_H

#include <linux/xarray.h>

/**
 * struct vnpu_ids - A client's objects of one kind.
 * @objects: By id. An id is reserved first, and filled once its object is complete.
 * @next: Where the search for a free id starts, so that a stale one finds nothing.
 * @count: Ids in use or reserved.
 */
struct vnpu_ids {
	struct xarray objects;
	u32 next;
	atomic_t count;
};

int vnpu_ids_reserve(struct vnpu_ids *ids, unsigned int limit, u32 *id);
void vnpu_ids_unreserve(struct vnpu_ids *ids, u32 id);
void vnpu_ids_publish(struct vnpu_ids *ids, u32 id, void *object);
void *vnpu_ids_take(struct vnpu_ids *ids, u32 id);

#endif
