// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The map of ICM */

#include "fixture.h"

static struct hermon_dev *unplanned_device(struct kunit *test)
{
	struct hermon_dev *dev = kunit_kzalloc(test, sizeof(*dev), GFP_KERNEL);
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, dev);
	dev->dma_dev = f->dev.dma_dev;
	fixture_fill_caps(&dev->caps);
	hermon_profile_defaults(dev->profile.sizes);
	return dev;
}

static bool are_apart(const struct hermon_table_plan *a, const struct hermon_table_plan *b)
{
	return a->base + a->bytes <= b->base || b->base + b->bytes <= a->base;
}

static void expect_sound_map(struct kunit *test, const struct hermon_profile *profile)
{
	KUNIT_ASSERT_EQ(test, profile->tables[HERMON_TABLE_QP_CMPT].base, 0);

	for (int id = 0; id < HERMON_TABLES; id++) {
		const struct hermon_table_plan *table = &profile->tables[id];

		KUNIT_ASSERT_EQ(test, hweight64(table->bytes), 1);
		KUNIT_ASSERT_EQ(test, table->base & (table->bytes - 1), 0);
		KUNIT_ASSERT_LE(test, table->base + table->bytes, profile->icm_bytes);
		if (id >= HERMON_TABLE_QPC)
			KUNIT_ASSERT_GE(test, table->base, SZ_4G);

		for (int other = 0; other < id; other++)
			KUNIT_ASSERT_TRUE(test, are_apart(table, &profile->tables[other]));
	}
}

static void tables_are_aligned_and_apart_at_any_sizes(struct kunit *test)
{
	struct hermon_dev *dev = unplanned_device(test);
	struct hermon_profile *profile = &dev->profile;

	for (int round = 0; round < 100; round++) {
		for (int size = 0; size < HERMON_SIZES; size++)
			profile->sizes[size] = BIT(10 + fixture_random(test, 12));
		profile->sizes[HERMON_SIZE_MTTS] = BIT(16 + fixture_random(test, 16));
		dev->caps.rule_members = round % 2 ? 244 : 0;

		KUNIT_ASSERT_EQ(test, hermon_profile_plan(dev), 0);
		expect_sound_map(test, profile);
	}
}

static void sizes_shrink_to_the_cards(struct kunit *test)
{
	struct hermon_dev *dev = unplanned_device(test);

	dev->caps.qps.end = SZ_4K;
	KUNIT_ASSERT_EQ(test, hermon_profile_plan(dev), 0);
	KUNIT_EXPECT_EQ(test, dev->profile.tables[HERMON_TABLE_RDMARC].entries, SZ_4K);
}

static void a_profile_that_cannot_work_is_refused(struct kunit *test)
{
	struct hermon_dev *dev = unplanned_device(test);

	dev->caps.icm_bytes = SZ_4G;
	KUNIT_EXPECT_EQ(test, hermon_profile_plan(dev), -ENOSPC);

	dev = unplanned_device(test);
	dev->profile.sizes[HERMON_SIZE_MRS] = dev->caps.mpts.reserved;
	KUNIT_EXPECT_EQ(test, hermon_profile_plan(dev), -ENOSPC);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(tables_are_aligned_and_apart_at_any_sizes),
	KUNIT_CASE(sizes_shrink_to_the_cards),
	KUNIT_CASE(a_profile_that_cannot_work_is_refused),
	{}
};

static struct kunit_suite hermon_profile_suite = {
	.name = "hermon_profile",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(hermon_profile_suite);
