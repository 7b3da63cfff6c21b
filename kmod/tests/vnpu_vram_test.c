// SPDX-License-Identifier: GPL-2.0-only

#include "vnpu_fake.h"

#include "vnpu_vram.c"

#define VRAM_SIZE	SZ_16M
#define SMALL_BUFFERS	16

static void free_vram(void *bo)
{
	vnpu_vram_free(bo);
}

static void release(struct kunit *test, struct vnpu_bo *bo)
{
	kunit_release_action(test, free_vram, bo);
}

/* The buffer is freed when the test ends, if not before. */
static struct vnpu_bo *try_alloc(struct kunit *test, u64 size, int *ret)
{
	struct vnpu_bo *bo = vnpu_fake_bo(test, test->priv, size);

	KUNIT_ASSERT_EQ(test, kunit_add_action(test, free_vram, bo), 0);
	*ret = vnpu_vram_alloc(bo);
	return bo;
}

static struct vnpu_bo *alloc(struct kunit *test, u64 size)
{
	struct vnpu_bo *bo;
	int ret;

	bo = try_alloc(test, size, &ret);
	KUNIT_ASSERT_EQ(test, ret, 0);
	return bo;
}

static void a_large_buffer_is_one_aligned_extent(struct kunit *test)
{
	struct vnpu_bo *bo;

	alloc(test, SZ_4K);
	bo = alloc(test, SZ_4M + SZ_4K);
	KUNIT_ASSERT_EQ(test, bo->extent_count, 1);
	KUNIT_EXPECT_EQ(test, bo->extents[0].size, SZ_4M + SZ_4K);
	KUNIT_EXPECT_EQ(test, bo->extents[0].address % VNPU_LARGE_PAGE_SIZE, 0);
}

static void every_byte_can_be_used_and_no_more(struct kunit *test)
{
	struct vnpu_fake *fake = test->priv;
	struct vnpu_bo *small = alloc(test, SZ_4K);
	int ret;

	alloc(test, VRAM_SIZE - SZ_4K);
	try_alloc(test, SZ_4K, &ret);
	KUNIT_EXPECT_EQ(test, ret, -ENOMEM);
	KUNIT_EXPECT_EQ(test, vnpu_vram_used(&fake->vdev), VRAM_SIZE);

	release(test, small);
	KUNIT_EXPECT_EQ(test, vnpu_vram_used(&fake->vdev), VRAM_SIZE - SZ_4K);
	alloc(test, SZ_4K);
}

static void a_buffer_is_pieced_together_from_the_holes(struct kunit *test)
{
	const u64 hole = VRAM_SIZE / SMALL_BUFFERS;
	struct vnpu_bo *small[SMALL_BUFFERS], *large;
	unsigned long holes = 0;
	unsigned int i;

	for (i = 0; i < SMALL_BUFFERS; i++)
		small[i] = alloc(test, hole);
	for (i = 0; i < SMALL_BUFFERS; i += 2) {
		holes |= BIT(small[i]->extents[0].address / hole);
		release(test, small[i]);
	}

	large = alloc(test, VRAM_SIZE / 2);
	KUNIT_ASSERT_EQ(test, large->extent_count, SMALL_BUFFERS / 2);
	for (i = 0; i < large->extent_count; i++) {
		const struct vnpu_extent *extent = vnpu_bo_find_extent(large, (i + 1) * hole - 1);

		KUNIT_EXPECT_EQ(test, extent->offset, i * hole);
		KUNIT_EXPECT_EQ(test, extent->size, hole);
		holes ^= BIT(extent->address / hole);
	}
	KUNIT_EXPECT_EQ(test, holes, 0);
}

static void a_large_page_is_discarded_once_when_its_last_buffer_goes(struct kunit *test)
{
	struct vnpu_bo *first = alloc(test, SZ_2M + SZ_1M);
	struct vnpu_bo *second = alloc(test, SZ_1M);
	struct vnpu_fake *fake = test->priv;

	KUNIT_ASSERT_EQ(test, first->extents[0].address, 0);
	KUNIT_ASSERT_EQ(test, second->extents[0].address, SZ_2M + SZ_1M);

	release(test, first);
	vnpu_vram_discard(&fake->vdev);
	KUNIT_EXPECT_EQ(test, fake->discarded, BIT(0));

	fake->discarded = 0;
	release(test, second);
	vnpu_vram_discard(&fake->vdev);
	KUNIT_EXPECT_EQ(test, fake->discarded, BIT(1));
}

static void a_page_that_has_a_new_owner_is_not_discarded(struct kunit *test)
{
	struct vnpu_fake *fake = test->priv;

	release(test, alloc(test, SZ_4M));
	KUNIT_ASSERT_EQ(test, alloc(test, SZ_4K)->extents[0].address, 0);
	vnpu_vram_discard(&fake->vdev);
	KUNIT_EXPECT_EQ(test, fake->discarded, BIT(1));
}

static void take_down(void *vram)
{
	drm_mm_takedown(vram);
}

static int vram_test_init(struct kunit *test)
{
	struct vnpu_fake *fake = vnpu_fake_device(test);
	struct vnpu_memory *memory = &fake->vdev.memory;

	fake->vdev.properties.vram_size = VRAM_SIZE;
	memory->freed = kunit_kzalloc(test, sizeof(long), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, memory->freed);
	mutex_init(&memory->vram_lock);
	drm_mm_init(&memory->vram, 0, VRAM_SIZE);

	/* The tests choose when to discard. */
	INIT_DELAYED_WORK(&memory->discard_work, vnpu_vram_discard_work);
	vnpu_vram_stop_discarding(&fake->vdev);

	test->priv = fake;
	return kunit_add_action_or_reset(test, take_down, &memory->vram);
}

static struct kunit_case vram_test_cases[] = {
	KUNIT_CASE(a_large_buffer_is_one_aligned_extent),
	KUNIT_CASE(every_byte_can_be_used_and_no_more),
	KUNIT_CASE(a_buffer_is_pieced_together_from_the_holes),
	KUNIT_CASE(a_large_page_is_discarded_once_when_its_last_buffer_goes),
	KUNIT_CASE(a_page_that_has_a_new_owner_is_not_discarded),
	{}
};

static struct kunit_suite vram_test_suite = {
	.name = "vnpu_vram",
	.init = vram_test_init,
	.test_cases = vram_test_cases,
};

kunit_test_suite(vram_test_suite);
