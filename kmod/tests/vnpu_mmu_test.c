// SPDX-License-Identifier: GPL-2.0-only

#include <linux/prandom.h>
#include <linux/sizes.h>

#include "vnpu_fake.h"

#include "vnpu_mmu.c"

/* Ranges around this address need tables on both sides, at every level. */
#define BOUNDARY	BIT_ULL(VNPU_LEVEL_SHIFT(VNPU_ROOT_LEVEL))
#define TARGET		SZ_1G
#define READABLE	(VNPU_PTE_READ | VNPU_PTE_VALID)

struct mmu_test {
	struct vnpu_fake *fake;
	struct vnpu_space space;
	struct vnpu_bo *bo; /* 8 MiB at TARGET */
};

/* Returns what the device finds for a page, as an entry of level 0. */
static u64 translate(struct kunit *test, u64 address)
{
	struct mmu_test *t = test->priv;
	struct vnpu_table *table = t->space.root;
	unsigned int level;

	for (level = VNPU_ROOT_LEVEL;; level--) {
		unsigned int index = VNPU_TABLE_INDEX(address, level);
		u64 entry = table->entries[index];

		if (!entry || !level)
			return entry;
		if (entry & VNPU_PTE_LARGE) {
			KUNIT_ASSERT_EQ(test, level, VNPU_LARGE_LEVEL);
			KUNIT_ASSERT_EQ(test, (entry & VNPU_PTE_ADDRESS) % SZ_2M, 0);
			return (entry & ~VNPU_PTE_LARGE) + address % SZ_2M;
		}

		table = table->children[index];
		KUNIT_ASSERT_NOT_NULL(test, table);
		KUNIT_ASSERT_EQ(test, entry, table->dma | VNPU_PTE_SYSTEM | VNPU_PTE_VALID);
	}
}

static int map(struct kunit *test, u64 address, u64 offset, u64 size)
{
	struct mmu_test *t = test->priv;

	return vnpu_space_map(&t->space, address, t->bo, offset, size, VNPU_PTE_READ);
}

static void an_aligned_range_takes_large_pages(struct kunit *test)
{
	struct mmu_test *t = test->priv;

	KUNIT_ASSERT_EQ(test, map(test, BOUNDARY, 0, SZ_4M), 0);
	KUNIT_EXPECT_EQ(test, t->space.table_count, VNPU_TABLE_LEVELS - 1);
	KUNIT_EXPECT_EQ(test, translate(test, BOUNDARY + SZ_2M), (TARGET + SZ_2M) | READABLE);
	KUNIT_EXPECT_EQ(test, translate(test, BOUNDARY + SZ_4M), 0);
	KUNIT_EXPECT_EQ(test, t->fake->invalidations, 0);
}

static void a_mapping_follows_the_extents_of_its_buffer(struct kunit *test)
{
	struct mmu_test *t = test->priv;
	const u64 system = READABLE | VNPU_PTE_SYSTEM;

	t->bo = vnpu_fake_bo(test, t->fake, SZ_16K);
	t->bo->placement = DRM_VNPU_PLACEMENT_SYSTEM;
	KUNIT_ASSERT_EQ(test, vnpu_bo_alloc_extents(t->bo, 2), 0);
	vnpu_bo_append_extent(t->bo, SZ_1M, SZ_8K);
	vnpu_bo_append_extent(t->bo, SZ_64K, SZ_8K);

	KUNIT_ASSERT_EQ(test, map(test, BOUNDARY, SZ_4K, SZ_8K), 0);
	KUNIT_EXPECT_EQ(test, translate(test, BOUNDARY), (SZ_1M + SZ_4K) | system);
	KUNIT_EXPECT_EQ(test, translate(test, BOUNDARY + SZ_4K), SZ_64K | system);
	KUNIT_EXPECT_EQ(test, translate(test, BOUNDARY + SZ_8K), 0);
}

static void tables_are_freed_only_after_the_invalidation(struct kunit *test)
{
	struct mmu_test *t = test->priv;
	u64 when_empty = t->fake->reserved, when_mapped;

	KUNIT_ASSERT_EQ(test, map(test, BOUNDARY, 0, SZ_4K), 0);
	when_mapped = t->fake->reserved;

	KUNIT_ASSERT_EQ(test, vnpu_space_unmap(&t->space, BOUNDARY, SZ_4K), 0);
	KUNIT_EXPECT_EQ(test, t->fake->invalidations, 1);
	KUNIT_EXPECT_EQ(test, t->fake->reserved_at_invalidation, when_mapped);
	KUNIT_EXPECT_EQ(test, t->fake->reserved, when_empty);
}

static void an_mmu_that_does_not_invalidate_is_reset(struct kunit *test)
{
	struct mmu_test *t = test->priv;

	KUNIT_ASSERT_EQ(test, map(test, BOUNDARY, 0, SZ_4K), 0);
	t->fake->mmu_hangs = true;
	KUNIT_EXPECT_EQ(test, map(test, BOUNDARY, SZ_4K, SZ_4K), 0);
	KUNIT_EXPECT_EQ(test, t->fake->recoveries, 1);
}

static void a_failed_mapping_leaves_no_table(struct kunit *test)
{
	struct mmu_test *t = test->priv;
	unsigned int tables;

	for (tables = 0; tables < 2 * VNPU_ROOT_LEVEL; tables++) {
		t->fake->reservations_left = tables;
		KUNIT_ASSERT_EQ(test, map(test, BOUNDARY - SZ_4K, 0, SZ_8K), -ENOMEM);
		KUNIT_EXPECT_EQ(test, t->space.table_count, 1);
	}

	t->fake->reservations_left = tables;
	KUNIT_EXPECT_EQ(test, map(test, BOUNDARY - SZ_4K, 0, SZ_8K), 0);
}

/* Half of the values are whole large pages. */
static u64 random_below(struct rnd_state *random, u64 limit)
{
	u32 value = prandom_u32_state(random);

	return round_down(value % limit, value & 1 ? SZ_2M : SZ_4K);
}

static void random_changes_take_effect_whole_or_not_at_all(struct kunit *test)
{
	const u64 first = BOUNDARY - SZ_4M, pages = SZ_8M / SZ_4K;
	u64 *model = kunit_kcalloc(test, pages, sizeof(*model), GFP_KERNEL);
	unsigned int round, failures = 0;
	struct mmu_test *t = test->priv;
	struct rnd_state random;
	u64 i;

	KUNIT_ASSERT_NOT_NULL(test, model);
	prandom_seed_state(&random, 1);

	for (round = 0; round < 200; round++) {
		u64 start = random_below(&random, SZ_8M);
		u64 size = random_below(&random, SZ_8M - start) ?: SZ_4K;
		u64 offset = random_below(&random, SZ_8M - size + 1);
		bool unmaps = round % 3 == 2;
		int ret;

		t->fake->reservations_left = round % 4 ? UINT_MAX : round / 4 % 2;
		ret = unmaps ? vnpu_space_unmap(&t->space, first + start, size) :
			       map(test, first + start, offset, size);
		failures += !!ret;

		for (i = 0; !ret && i < size; i += SZ_4K)
			model[(start + i) / SZ_4K] = unmaps ? 0 : (TARGET + offset + i) | READABLE;
		for (i = 0; i < pages; i++)
			KUNIT_ASSERT_EQ_MSG(test, translate(test, first + i * SZ_4K), model[i],
					    "round %u, page %llu", round, i);
	}

	KUNIT_EXPECT_GT(test, failures, 0);
	KUNIT_EXPECT_EQ(test, vnpu_space_unmap(&t->space, first, SZ_8M), 0);
	KUNIT_EXPECT_EQ(test, t->space.table_count, 1);
}

static int mmu_test_init(struct kunit *test)
{
	struct mmu_test *t = kunit_kzalloc(test, sizeof(*t), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, t);
	t->fake = vnpu_fake_device(test);
	t->bo = vnpu_fake_bo(test, t->fake, SZ_8M);
	KUNIT_ASSERT_EQ(test, vnpu_bo_alloc_extents(t->bo, 1), 0);
	vnpu_bo_append_extent(t->bo, TARGET, SZ_8M);

	KUNIT_ASSERT_EQ(test, vnpu_space_init(&t->space, &t->fake->vdev, 1), 0);
	KUNIT_EXPECT_EQ(test, t->fake->root & VNPU_PTE_ADDRESS, t->space.root->dma);
	test->priv = t;
	return 0;
}

static void mmu_test_exit(struct kunit *test)
{
	struct mmu_test *t = test->priv;

	if (!t)
		return;

	vnpu_space_fini(&t->space);
	KUNIT_EXPECT_EQ(test, t->fake->root, 0);
	KUNIT_EXPECT_EQ(test, t->fake->reserved, 0);
}

static struct kunit_case mmu_test_cases[] = {
	KUNIT_CASE(an_aligned_range_takes_large_pages),
	KUNIT_CASE(a_mapping_follows_the_extents_of_its_buffer),
	KUNIT_CASE(tables_are_freed_only_after_the_invalidation),
	KUNIT_CASE(an_mmu_that_does_not_invalidate_is_reset),
	KUNIT_CASE(a_failed_mapping_leaves_no_table),
	KUNIT_CASE_SLOW(random_changes_take_effect_whole_or_not_at_all),
	{}
};

static struct kunit_suite mmu_test_suite = {
	.name = "vnpu_mmu",
	.init = mmu_test_init,
	.exit = mmu_test_exit,
	.test_cases = mmu_test_cases,
};

kunit_test_suite(mmu_test_suite);
