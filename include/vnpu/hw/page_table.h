/* SPDX-License-Identifier: MIT */
/*
 * Page tables: four levels of 512 64-bit entries translate 48-bit addresses. Level 3 is the root.
 * An entry of level 0 maps 4 KiB; one of level 1 with VNPU_PTE_LARGE maps 2 MiB, aligned; any other
 * points to a table and has no permission bits. Tables and pages may each be in VRAM or in system
 * memory. Change a live entry with one 64-bit store.
 */
#ifndef VNPU_HW_PAGE_TABLE_H
#define VNPU_HW_PAGE_TABLE_H

#define VNPU_ADDRESS_BITS    48
#define VNPU_PAGE_SHIFT      12
#define VNPU_PAGE_SIZE       (1ull << VNPU_PAGE_SHIFT)
#define VNPU_LARGE_PAGE_SIZE (1ull << 21)

#define VNPU_TABLE_LEVELS  4
#define VNPU_TABLE_ENTRIES 512

#define VNPU_LEVEL_SHIFT(level)          (VNPU_PAGE_SHIFT + 9 * (level))
#define VNPU_TABLE_INDEX(address, level) ((address) >> VNPU_LEVEL_SHIFT(level) & 511)

#define VNPU_PTE_VALID    (1ull << 0)
#define VNPU_PTE_SYSTEM   (1ull << 1) /* a bus address, rather than an offset in VRAM */
#define VNPU_PTE_READ     (1ull << 2)
#define VNPU_PTE_WRITE    (1ull << 3) /* valid only with READ */
#define VNPU_PTE_EXECUTE  (1ull << 4)
#define VNPU_PTE_LARGE    (1ull << 5)
#define VNPU_PTE_RESERVED 0xfc0ull /* must be zero */
#define VNPU_PTE_ADDRESS  (~0xfffull)

#endif
