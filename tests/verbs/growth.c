// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Resizing a process's SRQ, whose ring is by default twice what was asked for. */
#include "user.h"

#define SMALL	31
#define LARGE	63

static int try_resize(struct ibv_srq *srq, u32 max_wr)
{
	return ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = max_wr }, IBV_SRQ_MAX_WR);
}

static void consume(struct end *near, u32 first, u32 count)
{
	send_messages(near, first, count);
	expect_messages(near->peer, first, count);
	verify(near->peer->buffer);
}

static void grow_and_shrink(void)
{
	struct ibv_srq *srq = create_srq(&card_b, SMALL, 1);
	struct end *near = PAIR(.depth = LARGE, .srq = srq), *far = near->peer;

	CHECK(card_b.limits.device_cap_flags & IBV_DEVICE_SRQ_RESIZE);
	CHECK_EQ(fill_receive_queue(far, 0), SMALL);
	post_send(near, message(near, 0));
	CHECK_OK(try_resize(srq, LARGE));
	CHECK_EQ(query_srq(srq).max_wr, LARGE);
	expect_completion(near->send_cq, 0, IBV_WC_SUCCESS);
	expect_messages(far, 0, 1);
	CHECK_EQ(fill_receive_queue(far, SMALL), LARGE - SMALL + 1);

	consume(near, 1, LARGE - 5);
	CHECK_EQ(try_resize(srq, 4), EINVAL);
	CHECK_OK(try_resize(srq, 5));
	CHECK_EQ(fill_receive_queue(far, 0), 0);
	consume(near, LARGE - 4, 5);
	for (u32 lap = 0; lap < LARGE; lap += 5) {
		CHECK_EQ(fill_receive_queue(far, 0), 5);
		consume(near, 0, 5);
	}
}

static void refusal_changes_nothing(void)
{
	struct ibv_srq *srq = create_srq(&card_b, SMALL, 1);
	struct end *near = PAIR(.srq = srq);
	struct ibv_srq_attr too_large = { .max_wr = LARGE + 1, .srq_limit = 3 };
	struct ibv_srq_attr past_itself = { .max_wr = SMALL + 1, .srq_limit = SMALL + 2 };

	CHECK_EQ(try_resize(srq, 0), EINVAL);
	CHECK_EQ(try_resize(srq, 1 << 16 | SMALL), EINVAL);
	CHECK_EQ(ibv_modify_srq(srq, &too_large, IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT), EINVAL);
	CHECK_EQ(ibv_modify_srq(srq, &past_itself, IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT), EINVAL);
	CHECK_EQ(query_srq(srq).max_wr, SMALL);
	CHECK_EQ(query_srq(srq).srq_limit, 0);
	CHECK_EQ(fill_receive_queue(near->peer, 0), SMALL);
	consume(near, 0, SMALL);
}

static struct ibv_srq *create_with_headroom(const char *factor)
{
	CHECK_OK(setenv("HERMON_SRQ_HEADROOM", factor, true));
	caller_open_card(&card_b);
	return create_srq(&card_b, SMALL, 1);
}

static void headroom_is_a_setting(void)
{
	struct ibv_srq *srq;

	CHECK_EQ(try_resize(create_with_headroom("1"), SMALL + 1), EINVAL);
	srq = create_with_headroom("8");
	CHECK_EQ(try_resize(srq, 8 * (SMALL + 1)), EINVAL);
	CHECK_OK(try_resize(srq, 8 * (SMALL + 1) - 1));
	CHECK_OK(try_resize(create_with_headroom("65535"), card_b.limits.max_srq_wr));

	CHECK_OK(setenv("HERMON_SRQ_HEADROOM", "twice", true));
	CHECK_REFUSED(ibv_open_device(card_b.context->device), EINVAL);
}

const struct test_case growth_cases[] = {
	CASE(grow_and_shrink),
	CASE(refusal_changes_nothing),
	CASE(headroom_is_a_setting),
	{}
};
