// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Page tables
 *
 * The tables are in system memory, so they can be changed while the device
 * sleeps and need no saving. In VRAM, every bind would have to wake it.
 *
 * A change has two passes. The first allocates tables and splits large pages,
 * which alters no translation and so may fail half-way. The second writes the
 * entries and cannot fail. Tables that drop out are freed, and the call returns,
 * only once the device has forgotten them: a running job can never reach the
 * next owner of a page.
 */

#include <linux/dma-mapping.h>

#include "vnpu_bo.h"
#include "vnpu_hw.h"
#include "vnpu_mmu.h"
#include "vnpu_recovery.h"

#define VNPU_ROOT_LEVEL		(VNPU_TABLE_LEVELS - 1)
#define VNPU_LARGE_LEVEL	1
#define VNPU_TABLE_SIZE		(VNPU_TABLE_ENTRIES * sizeof(u64))

/**
 * struct vnpu_table - One table.
 * @entries: What the device reads.
 * @dma: Where it finds them.
 * @children: The table that each entry points to, if any. NULL at level 0.
 * @cost: What @entries and @children take of the budget for system memory.
 * @link: In &vnpu_change.dropped.
 */
struct vnpu_table {
	u64 *entries;
	dma_addr_t dma;
	struct vnpu_table **children;
	size_t cost;
	struct list_head link;
};

/**
 * struct vnpu_change - A change in progress.
 * @space: What it changes.
 * @dropped: Tables that the device may still be walking.
 * @stale: The device may have cached something that is no longer true.
 */
struct vnpu_change {
	struct vnpu_space *space;
	struct list_head dropped;
	bool stale;
};

static void vnpu_table_free(struct vnpu_space *space, struct vnpu_table *table)
{
	if (table->entries)
		dma_free_coherent(space->vdev->drm.dev, VNPU_TABLE_SIZE, table->entries,
				  table->dma);
	kfree(table->children);
	vnpu_sysmem_unreserve(space->vdev, table->cost);
	kfree(table);
	space->table_count--;
}

static struct vnpu_table *vnpu_table_alloc(struct vnpu_space *space, unsigned int level)
{
	struct vnpu_table *table = kzalloc(sizeof(*table), GFP_KERNEL_ACCOUNT);
	size_t cost = VNPU_TABLE_SIZE + (level ? VNPU_TABLE_ENTRIES * sizeof(*table->children) : 0);

	if (!table || vnpu_sysmem_reserve(space->vdev, cost)) {
		kfree(table);
		return NULL;
	}
	table->cost = cost;
	space->table_count++;

	table->entries = dma_alloc_coherent(space->vdev->drm.dev, VNPU_TABLE_SIZE, &table->dma,
					    GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	if (level)
		table->children = kcalloc(VNPU_TABLE_ENTRIES, sizeof(*table->children),
					  GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	if (!table->entries || (level && !table->children)) {
		vnpu_table_free(space, table);
		return NULL;
	}

	return table;
}

static u64 vnpu_table_pointer(const struct vnpu_table *table)
{
	return table->dma | VNPU_PTE_SYSTEM | VNPU_PTE_VALID;
}

/* Puts a new table under an entry that is empty or a large page, to the same effect. */
static int vnpu_table_grow(struct vnpu_space *space, struct vnpu_table *table, unsigned int level,
			   unsigned int index)
{
	struct vnpu_table *child = vnpu_table_alloc(space, level - 1);
	u64 entry = table->entries[index];
	unsigned int i;

	if (!child)
		return -ENOMEM;

	if (entry & VNPU_PTE_LARGE) {
		for (i = 0; i < VNPU_TABLE_ENTRIES; i++)
			child->entries[i] = (entry & ~VNPU_PTE_LARGE) + i * VNPU_PAGE_SIZE;
	}

	table->children[index] = child;
	dma_wmb();
	WRITE_ONCE(table->entries[index], vnpu_table_pointer(child));
	return 0;
}

/* Returns the table of @target_level for @address, growing it if need be, or NULL. */
static struct vnpu_table *vnpu_space_reach(struct vnpu_space *space, u64 address,
					   unsigned int target_level)
{
	struct vnpu_table *table = space->root;
	unsigned int level;

	for (level = VNPU_ROOT_LEVEL; level > target_level; level--) {
		unsigned int index = VNPU_TABLE_INDEX(address, level);

		if (!table->children[index] && vnpu_table_grow(space, table, level, index))
			return NULL;
		table = table->children[index];
	}

	return table;
}

/* Makes sure that no large page lies on both sides of @address. */
static int vnpu_space_split(struct vnpu_space *space, u64 address)
{
	unsigned int index = VNPU_TABLE_INDEX(address, VNPU_LARGE_LEVEL);
	struct vnpu_table *table = space->root;
	unsigned int level;

	if (IS_ALIGNED(address, VNPU_LARGE_PAGE_SIZE))
		return 0;

	for (level = VNPU_ROOT_LEVEL; table && level > VNPU_LARGE_LEVEL; level--)
		table = table->children[VNPU_TABLE_INDEX(address, level)];

	if (!table || !(table->entries[index] & VNPU_PTE_LARGE))
		return 0;

	return vnpu_table_grow(space, table, VNPU_LARGE_LEVEL, index);
}

/* A table that this replaces must have no tables below it. */
static void vnpu_change_set(struct vnpu_change *change, struct vnpu_table *table,
			    unsigned int index, u64 entry)
{
	if (table->entries[index])
		change->stale = true;
	WRITE_ONCE(table->entries[index], entry);

	if (table->children && table->children[index]) {
		list_add(&table->children[index]->link, &change->dropped);
		table->children[index] = NULL;
	}
}

/* Drops the empty tables in a range, after removing its pages if @unmap is set. */
static void vnpu_change_sweep(struct vnpu_change *change, struct vnpu_table *table,
			      unsigned int level, u64 address, u64 end, bool unmap)
{
	const u64 entry_size = BIT_ULL(VNPU_LEVEL_SHIFT(level));
	u64 next;

	for (; address < end; address = next) {
		unsigned int index = VNPU_TABLE_INDEX(address, level);
		struct vnpu_table *child = level ? table->children[index] : NULL;

		next = min(round_down(address, entry_size) + entry_size, end);
		if (child) {
			vnpu_change_sweep(change, child, level - 1, address, next, unmap);
			if (!memchr_inv(child->entries, 0, VNPU_TABLE_SIZE))
				vnpu_change_set(change, table, index, 0);
			cond_resched();
		} else if (unmap && table->entries[index]) {
			vnpu_change_set(change, table, index, 0);
		}
	}
}

static void vnpu_change_begin(struct vnpu_change *change, struct vnpu_space *space)
{
	change->space = space;
	change->stale = false;
	INIT_LIST_HEAD(&change->dropped);
}

static void vnpu_change_end(struct vnpu_change *change)
{
	struct vnpu_space *space = change->space;
	struct vnpu_table *table, *next;

	if (change->stale && vnpu_hw_invalidate(space->vdev, space->number))
		vnpu_recover(space->vdev, "the MMU did not invalidate");

	list_for_each_entry_safe(table, next, &change->dropped, link)
		vnpu_table_free(space, table);
}

/* One pass over a new mapping. With no @attributes, it only makes the tables. */
static int vnpu_change_map(struct vnpu_change *change, u64 address, struct vnpu_bo *bo, u64 offset,
			   u64 size, u64 attributes)
{
	const struct vnpu_extent *extent = vnpu_bo_find_extent(bo, offset);

	while (size) {
		u64 target = extent->address + (offset - extent->offset);
		u64 left = extent->offset + extent->size - offset;
		u64 room = VNPU_LARGE_PAGE_SIZE - address % VNPU_LARGE_PAGE_SIZE;
		u64 piece = min3(size, left, room);
		bool large = piece == VNPU_LARGE_PAGE_SIZE && IS_ALIGNED(target, piece);
		struct vnpu_table *table;
		u64 done;

		table = vnpu_space_reach(change->space, address, large ? VNPU_LARGE_LEVEL : 0);
		if (!table)
			return -ENOMEM;

		if (attributes && large) {
			vnpu_change_set(change, table, VNPU_TABLE_INDEX(address, VNPU_LARGE_LEVEL),
					target | attributes | VNPU_PTE_LARGE);
		} else if (attributes) {
			for (done = 0; done < piece; done += VNPU_PAGE_SIZE)
				vnpu_change_set(change, table, VNPU_TABLE_INDEX(address + done, 0),
						(target + done) | attributes);
		}

		if (piece == left)
			extent++;
		if (piece == room)
			cond_resched();
		address += piece;
		offset += piece;
		size -= piece;
	}

	return 0;
}

/* Replaces whatever the range held. On failure, every translation is as it was. */
int vnpu_space_map(struct vnpu_space *space, u64 address, struct vnpu_bo *bo, u64 offset,
		   u64 size, u64 permissions)
{
	u64 attributes = permissions | VNPU_PTE_VALID;
	struct vnpu_change change;
	int ret;

	if (bo->placement != DRM_VNPU_PLACEMENT_VRAM)
		attributes |= VNPU_PTE_SYSTEM;

	vnpu_change_begin(&change, space);
	ret = vnpu_change_map(&change, address, bo, offset, size, 0);
	if (ret)
		vnpu_change_sweep(&change, space->root, VNPU_ROOT_LEVEL, address, address + size,
				  false);
	else
		vnpu_change_map(&change, address, bo, offset, size, attributes);
	vnpu_change_end(&change);
	return ret;
}

/* Fails, to no effect, only if it must split a large page and cannot. */
int vnpu_space_unmap(struct vnpu_space *space, u64 address, u64 size)
{
	struct vnpu_change change;
	int ret;

	ret = vnpu_space_split(space, address) ?: vnpu_space_split(space, address + size);
	if (ret)
		return ret;

	vnpu_change_begin(&change, space);
	vnpu_change_sweep(&change, space->root, VNPU_ROOT_LEVEL, address, address + size, true);
	vnpu_change_end(&change);
	return 0;
}

static void vnpu_space_set_root(struct vnpu_space *space, u64 entry)
{
	if (vnpu_hw_set_root(space->vdev, space->number, entry))
		vnpu_recover(space->vdev, "the MMU did not invalidate");
}

int vnpu_space_init(struct vnpu_space *space, struct vnpu_device *vdev, u32 number)
{
	*space = (struct vnpu_space) { .vdev = vdev, .number = number };

	space->root = vnpu_table_alloc(space, VNPU_ROOT_LEVEL);
	if (!space->root)
		return -ENOMEM;

	vnpu_space_set_root(space, vnpu_table_pointer(space->root));
	return 0;
}

static void vnpu_table_free_tree(struct vnpu_space *space, struct vnpu_table *table)
{
	unsigned int i;

	for (i = 0; table->children && i < VNPU_TABLE_ENTRIES; i++) {
		if (table->children[i])
			vnpu_table_free_tree(space, table->children[i]);
	}

	vnpu_table_free(space, table);
	cond_resched();
}

void vnpu_space_fini(struct vnpu_space *space)
{
	vnpu_space_set_root(space, 0);
	vnpu_table_free_tree(space, space->root);
	space->root = NULL;
}
