/* SPDX-License-Identifier: MIT */
/*
 * An address space with one table at each level. Its first 2 MiB hold system
 * memory, in small pages. VRAM follows, in large ones.
 */
#ifndef TINY_SPACE_H
#define TINY_SPACE_H

#include <linux/dma-mapping.h>

#include <vnpu/hw/page_table.h>

#include "tiny_pci.h"

#define TINY_VRAM_ADDRESS	VNPU_LARGE_PAGE_SIZE
#define TINY_READ_WRITE		(VNPU_PTE_VALID | VNPU_PTE_READ | VNPU_PTE_WRITE)

struct tiny_space {
	u64 *tables[VNPU_TABLE_LEVELS];
	u64 next_address;
};

static inline int tiny_space_init(struct tiny *t, struct tiny_space *space, u32 number)
{
	u64 entry = 0;
	int level;

	for (level = 0; level < VNPU_TABLE_LEVELS; level++) {
		dma_addr_t dma;

		space->tables[level] = dmam_alloc_coherent(t->dev, VNPU_PAGE_SIZE, &dma,
							   GFP_KERNEL);
		if (!space->tables[level])
			return -ENOMEM;

		space->tables[level][0] = entry;
		entry = dma | VNPU_PTE_SYSTEM | VNPU_PTE_VALID;
	}

	/* Page 0 stays unmapped, so that a null pointer faults. */
	space->next_address = VNPU_PAGE_SIZE;
	writeq(entry, t->regs + VNPU_REG_SPACE_ROOT(number));
	return 0;
}

/* Returns zeroed memory for the CPU, or NULL, and stores where the device sees it. */
static inline void *tiny_alloc(struct tiny *t, struct tiny_space *space, size_t size, u64 *address)
{
	dma_addr_t dma;
	size_t done;
	void *data;

	size = ALIGN(size, VNPU_PAGE_SIZE);
	if (size > TINY_VRAM_ADDRESS - space->next_address)
		return NULL;

	data = dmam_alloc_coherent(t->dev, size, &dma, GFP_KERNEL);
	if (!data)
		return NULL;

	*address = space->next_address;
	space->next_address += size;
	for (done = 0; done < size; done += VNPU_PAGE_SIZE)
		space->tables[0][VNPU_TABLE_INDEX(*address + done, 0)] =
			(dma + done) | VNPU_PTE_SYSTEM | TINY_READ_WRITE;
	return data;
}

/* Shows up to 1022 MiB of VRAM at TINY_VRAM_ADDRESS. @offset is a multiple of 2 MiB. */
static inline void tiny_map_vram(struct tiny_space *space, u64 offset, u64 size)
{
	u64 done;

	for (done = 0; done < size; done += VNPU_LARGE_PAGE_SIZE)
		space->tables[1][VNPU_TABLE_INDEX(TINY_VRAM_ADDRESS + done, 1)] =
			(offset + done) | VNPU_PTE_LARGE | TINY_READ_WRITE;
}

#endif
