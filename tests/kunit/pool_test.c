// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Object numbers, and the ICM behind them */

#include "fixture.h"

/* Replaces the QPs' pool with one of 16 indexes, 4 of them reserved. */
static struct hermon_pool *small_pool(struct kunit *test, u32 number_mask)
{
	struct fixture *f = test->priv;
	struct hermon_pool *pool = &f->dev.pools[HERMON_POOL_QP];

	hermon_pool_init(pool, (struct hermon_range){ 4, 16 }, number_mask, 0);
	return pool;
}

static u32 take(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 number;

	KUNIT_ASSERT_EQ(test, hermon_pool_alloc(&f->dev, HERMON_POOL_QP, &number), 0);
	return number;
}

static void give(struct kunit *test, u32 number)
{
	struct fixture *f = test->priv;

	hermon_pool_free(&f->dev, HERMON_POOL_QP, number);
}

static void exhaustion_is_clean_and_passes(struct kunit *test)
{
	struct hermon_pool *pool = small_pool(test, 0);
	struct fixture *f = test->priv;
	u32 number;

	for (u32 expected = 4; expected < 16; expected++)
		KUNIT_EXPECT_EQ(test, take(test), expected);
	KUNIT_EXPECT_EQ(test, hermon_pool_alloc(&f->dev, HERMON_POOL_QP, &number), -ENOMEM);
	KUNIT_EXPECT_EQ(test, pool->used, hermon_pool_capacity(pool));

	give(test, 9);
	KUNIT_EXPECT_EQ(test, take(test), 9);
	for (number = 4; number < 16; number++)
		give(test, number);
}

static void blocks_are_aligned_and_pass_over_taken_numbers(struct kunit *test)
{
	struct hermon_pool *pool = small_pool(test, 0x3f);
	struct fixture *f = test->priv;
	u32 single = take(test), four, odd, none;

	KUNIT_ASSERT_EQ(test, hermon_pool_alloc_block(&f->dev, HERMON_POOL_QP, 4, 0, &four), 0);
	KUNIT_EXPECT_EQ(test, four, 8);
	KUNIT_ASSERT_EQ(test, hermon_pool_alloc_block(&f->dev, HERMON_POOL_QP, 1, 3, &odd), 0);
	KUNIT_EXPECT_EQ(test, odd, 12);
	KUNIT_EXPECT_EQ(test, hermon_pool_alloc_block(&f->dev, HERMON_POOL_QP, 4, 0, &none),
			-ENOMEM);
	KUNIT_EXPECT_EQ(test, pool->used, 6);

	hermon_pool_free_block(&f->dev, HERMON_POOL_QP, four, 4);
	give(test, odd);
	give(test, single);
}

/* Such a block spans several chunks of ICM. */
static void a_block_that_cannot_be_backed_holds_nothing(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 first;

	for (u32 nth = 1; nth <= 4; nth++) {
		f->failing_command = f->commands + nth;
		KUNIT_EXPECT_EQ(test, hermon_pool_alloc_block(&f->dev, HERMON_POOL_QP, SZ_1K, 0,
							      &first), -EIO);
		KUNIT_EXPECT_EQ(test, f->dev.pools[HERMON_POOL_QP].used, 0);
	}
}

static void laps_count_in_the_high_bits_and_wrap(struct kunit *test)
{
	small_pool(test, 0x3f);

	for (u32 i = 0; i < 12 * 9; i++) {
		u32 number = take(test);

		KUNIT_EXPECT_EQ(test, number, (i / 12 % 4) * 16 + 4 + i % 12);
		give(test, number);
	}
}

static void a_qp_number_never_looks_like_an_xrc_target(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct hermon_pool *pool = &f->dev.pools[HERMON_POOL_QP];
	u32 number;

	pool->lap = pool->lap_mask;
	number = take(test);
	KUNIT_EXPECT_EQ(test, number >> 18, 0x1f);
	give(test, number);

	pool->cursor = pool->range.end;
	number = take(test);
	KUNIT_EXPECT_EQ(test, number, pool->range.reserved);
	give(test, number);
}

static void lookup_needs_the_whole_number(struct kunit *test)
{
	struct hermon_pool *pool = small_pool(test, 0x3f);
	struct hermon_object object = { .number = take(test) };

	KUNIT_EXPECT_NULL(test, hermon_pool_find(pool, object.number));
	hermon_pool_publish(pool, &object, NULL);
	KUNIT_EXPECT_PTR_EQ(test, hermon_pool_find(pool, object.number), &object);
	KUNIT_EXPECT_NULL(test, hermon_pool_find(pool, object.number + 16));
	KUNIT_EXPECT_NULL(test, hermon_pool_find(pool, U32_MAX));

	hermon_pool_unpublish(pool, &object);
	KUNIT_EXPECT_NULL(test, hermon_pool_find(pool, object.number));

	/* Unpublished, it still keeps its index from others. */
	for (int i = 0; i < 24; i++) {
		u32 other = take(test);

		KUNIT_EXPECT_NE(test, other % 16, object.number);
		give(test, other);
	}
	give(test, object.number);
}

static void a_reserved_number_is_claimed_once(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 qp0 = f->dev.profile.special_qpn;

	for (int round = 0; round < 2; round++) {
		KUNIT_EXPECT_EQ(test, hermon_pool_claim(&f->dev, HERMON_POOL_QP, qp0), 0);
		KUNIT_EXPECT_EQ(test, hermon_pool_claim(&f->dev, HERMON_POOL_QP, qp0), -EBUSY);
		give(test, qp0);
	}
}

static void live_indexes_never_collide(struct kunit *test)
{
	unsigned long taken = 0;
	u32 live[12], count = 0;

	small_pool(test, 0xff);
	for (int step = 0; step < 2000; step++) {
		u32 i = fixture_random(test, ARRAY_SIZE(live));

		if (i >= count) {
			live[count] = take(test);
			KUNIT_ASSERT_GE(test, live[count] % 16, 4);
			KUNIT_ASSERT_FALSE(test, __test_and_set_bit(live[count] % 16, &taken));
			count++;
		} else {
			__clear_bit(live[i] % 16, &taken);
			give(test, live[i]);
			live[i] = live[--count];
		}
	}
	while (count)
		give(test, live[--count]);
}

static void expect_churn_without_commands(struct kunit *test, u32 window)
{
	struct fixture *f = test->priv;
	u32 commands;

	for (int i = 0; i < window; i++)
		give(test, take(test));

	commands = f->commands;
	for (int i = 0; i < 4 * window; i++)
		give(test, take(test));
	KUNIT_EXPECT_EQ(test, f->commands, commands);
}

static void churn_costs_no_commands(struct kunit *test)
{
	expect_churn_without_commands(test, HERMON_POOL_SLACK);
}

/* Only the newest QPs live on, so the window spans chunks that nothing else holds. */
static void churn_below_survivors_costs_no_commands(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 first = f->dev.pools[HERMON_POOL_QP].range.reserved;
	const u32 count = 1200, survivors = 400;

	for (u32 i = 0; i < count; i++)
		KUNIT_ASSERT_EQ(test, take(test), first + i);
	for (u32 i = 0; i < count - survivors; i++)
		give(test, first + i);

	expect_churn_without_commands(test, survivors + HERMON_POOL_SLACK);
	for (u32 i = count - survivors; i < count; i++)
		give(test, first + i);
}

/* As another thread would. A lock that the command's caller holds would stop it. */
static void use_a_backed_entry(struct kunit *test, const struct hermon_cmd *cmd)
{
	struct fixture *f = test->priv;

	lockdep_off(); /* which knows that this is the same thread */
	KUNIT_EXPECT_EQ(test, hermon_icm_get(&f->dev, HERMON_TABLE_QPC, 0, 1), 0);
	hermon_icm_put(&f->dev, HERMON_TABLE_QPC, 0, 1, 0);
	lockdep_on();
}

static void backed_entries_do_not_wait_for_a_mapping(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 commands = f->commands;

	f->on_command = use_a_backed_entry;
	KUNIT_ASSERT_EQ(test, hermon_icm_get(&f->dev, HERMON_TABLE_QPC, SZ_4K, 1), 0);
	KUNIT_EXPECT_EQ(test, f->commands, commands + 1);
	hermon_icm_put(&f->dev, HERMON_TABLE_QPC, SZ_4K, 1, 0);
}

static void a_chunk_in_use_again_is_not_shed(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 commands;

	KUNIT_ASSERT_EQ(test, hermon_icm_get(&f->dev, HERMON_TABLE_QPC, SZ_8K, 1), 0);
	hermon_icm_put(&f->dev, HERMON_TABLE_QPC, SZ_8K, 1, 0);
	KUNIT_ASSERT_EQ(test, hermon_icm_get(&f->dev, HERMON_TABLE_QPC, SZ_8K, 1), 0);

	KUNIT_ASSERT_EQ(test, hermon_icm_get(&f->dev, HERMON_TABLE_QPC, SZ_4K, 1), 0);
	commands = f->commands;
	hermon_icm_put(&f->dev, HERMON_TABLE_QPC, SZ_4K, 1, 0);
	KUNIT_ASSERT_EQ(test, f->commands, commands);
	hermon_icm_put(&f->dev, HERMON_TABLE_QPC, SZ_8K, 1, 0);
}

static void icm_comes_and_goes_with_use(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 first = f->dev.pools[HERMON_POOL_QP].range.reserved;
	const u32 count = 2000, bytes_each = 256 + 512;
	u32 idle_pages = f->icm_pages;

	for (u32 i = 0; i < count; i++)
		KUNIT_ASSERT_EQ(test, take(test), first + i);
	KUNIT_EXPECT_GE(test, f->icm_pages, count * bytes_each / HERMON_PAGE_BYTES);

	for (u32 i = 0; i < count; i++)
		give(test, first + i);

	/* The four tables that grew each keep an idle chunk, and one has another in the window. */
	KUNIT_EXPECT_EQ(test, f->icm_pages, idle_pages + 5 * SZ_64K / HERMON_PAGE_BYTES);
}

static void a_failed_mapping_holds_nothing(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct hermon_pool *pool = &f->dev.pools[HERMON_POOL_QP];
	const u32 far = 0x10000;

	/* Its entries lie in a new chunk of each of five tables. */
	for (int table = 0; table < 5; table++) {
		f->failing_command = f->commands + (table ? 2 : 1);
		KUNIT_EXPECT_EQ(test, hermon_pool_claim(&f->dev, HERMON_POOL_QP, far), -EIO);
		KUNIT_EXPECT_EQ(test, pool->used, 0);
	}
	KUNIT_EXPECT_EQ(test, hermon_pool_claim(&f->dev, HERMON_POOL_QP, far), 0);
	give(test, far);
}

static void translation_runs_stay_clear_of_firmware(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 entries = f->dev.profile.tables[HERMON_TABLE_MTT].entries;
	struct hermon_mtt small = {}, large = {}, none = {};

	KUNIT_ASSERT_EQ(test, hermon_mtt_reserve(&f->dev, &small, 1), 0);
	KUNIT_EXPECT_GE(test, small.first, f->dev.caps.reserved_mtts);

	KUNIT_EXPECT_EQ(test, hermon_mtt_reserve(&f->dev, &large, 511), 0);
	KUNIT_EXPECT_EQ(test, large.count, 512);
	KUNIT_EXPECT_EQ(test, large.first, 512);

	KUNIT_EXPECT_EQ(test, hermon_mtt_reserve(&f->dev, &none, entries), -ENOMEM);
	KUNIT_EXPECT_EQ(test, none.count, 0);
	hermon_mtt_free(&f->dev, &small);
	hermon_mtt_free(&f->dev, &large);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(exhaustion_is_clean_and_passes),
	KUNIT_CASE(blocks_are_aligned_and_pass_over_taken_numbers),
	KUNIT_CASE(a_block_that_cannot_be_backed_holds_nothing),
	KUNIT_CASE(laps_count_in_the_high_bits_and_wrap),
	KUNIT_CASE(a_qp_number_never_looks_like_an_xrc_target),
	KUNIT_CASE(lookup_needs_the_whole_number),
	KUNIT_CASE(a_reserved_number_is_claimed_once),
	KUNIT_CASE(live_indexes_never_collide),
	KUNIT_CASE(churn_costs_no_commands),
	KUNIT_CASE(churn_below_survivors_costs_no_commands),
	KUNIT_CASE(backed_entries_do_not_wait_for_a_mapping),
	KUNIT_CASE(a_chunk_in_use_again_is_not_shed),
	KUNIT_CASE(icm_comes_and_goes_with_use),
	KUNIT_CASE(a_failed_mapping_holds_nothing),
	KUNIT_CASE(translation_runs_stay_clear_of_firmware),
	{}
};

static struct kunit_suite hermon_pool_suite = {
	.name = "hermon_pool",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(hermon_pool_suite);
