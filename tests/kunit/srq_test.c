// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The SRQ's free list, with the test as the card that follows its links */

#include "fixture.h"

struct card {
	struct hermon_srq *srq;
	u16 next;
	u16 taken;
};

/* A receive's address is its wr_id, so the card's view can be checked. */
static int post(struct hermon_srq *srq, u64 wr_id)
{
	struct ib_sge sge = { .addr = wr_id, .length = 64, .lkey = 7 };
	struct ib_recv_wr wr = { .wr_id = wr_id, .sg_list = &sge, .num_sge = 1 };
	const struct ib_recv_wr *bad_wr;

	return hermon_post_srq_recv(&srq->ibsrq, &wr, &bad_wr);
}

static struct hermon_srq_wqe *wqe_at(struct hermon_srq *srq, u16 index)
{
	return hermon_ring_at(&srq->memory.ring, index << srq->stride_log2);
}

static u64 address_in(struct hermon_srq *srq, u16 index)
{
	return be64_to_cpu(wqe_at(srq, index)->scatter[0].address);
}

static bool card_has_receive(const struct card *card)
{
	return be32_to_cpup(card->srq->memory.record.cpu) != card->taken;
}

static u16 card_take(struct card *card)
{
	u16 index = card->next;

	card->next = be16_to_cpu(wqe_at(card->srq, index)->next);
	card->taken++;
	return index;
}

static u64 complete_slot(struct kunit *test, struct hermon_srq *srq, u16 index)
{
	u64 address = address_in(srq, index);
	unsigned long flags;
	u64 wr_id = 0;
	bool found;

	local_irq_save(flags);
	found = hermon_srq_complete(srq, index, &wr_id);
	local_irq_restore(flags);

	KUNIT_ASSERT_TRUE(test, found);
	KUNIT_ASSERT_EQ(test, wr_id, address);
	return wr_id;
}

static void fill(struct kunit *test, struct hermon_srq *srq, u32 count)
{
	for (u32 i = 0; i < count; i++)
		KUNIT_ASSERT_EQ(test, post(srq, i), 0);
	KUNIT_EXPECT_EQ(test, post(srq, count), -ENOMEM);
}

static void a_full_queue_refuses_until_a_slot_returns(struct kunit *test)
{
	struct card card = { fixture_srq(test, 15, 1) };

	fill(test, card.srq, 15);
	KUNIT_EXPECT_EQ(test, be32_to_cpup(card.srq->memory.record.cpu), 15);

	KUNIT_EXPECT_EQ(test, complete_slot(test, card.srq, card_take(&card)), 0);
	fill(test, card.srq, 1);
}

static void small_requests_get_the_minimum(struct kunit *test)
{
	for (u32 wanted = 0; wanted <= HERMON_SRQ_MIN_WRS; wanted++)
		KUNIT_EXPECT_GE(test, fixture_srq(test, wanted, 1)->max_wrs, 4);
}

/* The card takes receives in the order posted, and finishes them in any. */
static void links_hold_through_disorder_and_the_counts_wrap(struct kunit *test)
{
	struct card card = { fixture_srq(test, 7, 1) };
	u64 posted = 0, taken = 0;
	u16 busy[7];
	u32 count = 0;

	card.srq->posted = -100;
	card.srq->completed = -100;
	card.taken = -100;
	KUNIT_ASSERT_EQ(test, post(card.srq, posted++), 0);

	for (int step = 0; step < 5000; step++) {
		u32 action = fixture_random(test, 3);

		if (action == 0) {
			bool full = posted - taken + count == 7;

			KUNIT_ASSERT_EQ(test, post(card.srq, posted), full ? -ENOMEM : 0);
			posted += !full;
		} else if (action == 1 && card_has_receive(&card)) {
			busy[count] = card_take(&card);
			KUNIT_ASSERT_EQ(test, address_in(card.srq, busy[count]), taken++);
			count++;
		} else if (action == 2 && count) {
			u32 i = fixture_random(test, count);

			complete_slot(test, card.srq, busy[i]);
			busy[i] = busy[--count];
		}
	}
	KUNIT_EXPECT_GT(test, taken, 1000);
}

static void a_wild_or_repeated_completion_frees_nothing(struct kunit *test)
{
	struct hermon_srq *srq = fixture_srq(test, 7, 1);
	const u16 wild[] = { 3, 7, 8, U16_MAX };
	bool found = false;
	u64 wr_id;

	fill(test, srq, 7);
	complete_slot(test, srq, 3);

	local_irq_disable();
	for (int i = 0; i < ARRAY_SIZE(wild); i++)
		found |= hermon_srq_complete(srq, wild[i], &wr_id);
	local_irq_enable();

	KUNIT_EXPECT_FALSE(test, found);
	fill(test, srq, 1);
}

static void scatter_lists_end_and_skip_empty_entries(struct kunit *test)
{
	struct ib_sge sges[4] = { { 1, 0, 7 }, { 2, 20, 7 }, { 3, 30, 7 }, { 4, 40, 7 } };
	struct ib_recv_wr too_long = { .sg_list = sges, .num_sge = 4 };
	struct ib_recv_wr wr = { .next = &too_long, .sg_list = sges, .num_sge = 3 };
	struct hermon_srq *srq = fixture_srq(test, 7, 3);
	const struct hermon_data_seg *scatter = wqe_at(srq, 0)->scatter;
	const struct ib_recv_wr *bad_wr;

	KUNIT_EXPECT_EQ(test, hermon_post_srq_recv(&srq->ibsrq, &wr, &bad_wr), -EINVAL);
	KUNIT_EXPECT_PTR_EQ(test, bad_wr, &too_long);
	KUNIT_EXPECT_EQ(test, be32_to_cpup(srq->memory.record.cpu), 1);

	KUNIT_EXPECT_EQ(test, be32_to_cpu(scatter[0].length), 20);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(scatter[1].length), 30);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(scatter[2].lkey), 0x100);
}

static int resize(struct hermon_srq *srq, u32 max_wr)
{
	struct ib_srq_attr attr = { .max_wr = max_wr };

	return hermon_modify_srq(&srq->ibsrq, &attr, IB_SRQ_MAX_WR, NULL);
}

static void resizing_stays_between_what_is_posted_and_the_ring(struct kunit *test)
{
	struct hermon_srq *srq = fixture_srq(test, 31, 1);

	KUNIT_EXPECT_EQ(test, resize(srq, 6), 0);
	fill(test, srq, 6);
	KUNIT_EXPECT_EQ(test, resize(srq, 5), -EINVAL);
	KUNIT_EXPECT_EQ(test, resize(srq, 32), -EINVAL);
	fill(test, srq, 0);

	KUNIT_EXPECT_EQ(test, resize(srq, 31), 0);
	fill(test, srq, 25);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_full_queue_refuses_until_a_slot_returns),
	KUNIT_CASE(small_requests_get_the_minimum),
	KUNIT_CASE(links_hold_through_disorder_and_the_counts_wrap),
	KUNIT_CASE(a_wild_or_repeated_completion_frees_nothing),
	KUNIT_CASE(scatter_lists_end_and_skip_empty_entries),
	KUNIT_CASE(resizing_stays_between_what_is_posted_and_the_ring),
	{}
};

static struct kunit_suite hermon_srq_suite = {
	.name = "hermon_srq",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(hermon_srq_suite);
