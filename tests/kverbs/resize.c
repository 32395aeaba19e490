// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* SRQ sizes that only the kernel's callers get. Needs srq_headroom=4. */
#include "kernel.h"

#define SMALL	31
#define LARGE	(4 * SMALL)

static int try_resize(struct ib_srq *srq, u32 max_wr)
{
	struct ib_srq_attr attr = { .max_wr = max_wr };

	return ibv_modify_srq(srq, &attr, IB_SRQ_MAX_WR);
}

static void at_least_four(void)
{
	for (u32 max_wr = 1; max_wr < 4; max_wr++) {
		struct end *near = PAIR(.srq = create_srq(&card_b, max_wr, 1));

		CHECK(fill_receive_queue(near->peer, 0) >= 4);
	}
}

/* Resizes while @count sends are on their way, and then receives them. */
static void resize_in_flight(struct end *near, u32 max_wr, u32 first, u32 count)
{
	for (u32 i = 0; i < count; i++)
		post_send(near, message(near, first + i));
	CHECK_OK(try_resize(near->peer->srq, max_wr));
	expect_completions(near->send_cq, first, count, IB_WC_SUCCESS);
	expect_messages(near->peer, first, count);
	verify(near->peer->buffer);
}

static void grow_fill_and_shrink(void)
{
	struct ib_srq *srq = create_srq(&card_b, SMALL, 1);
	struct end *near = PAIR(.depth = 128, .srq = srq), *far = near->peer;
	u32 room = fill_receive_queue(far, 0), posted = room, used = 20;

	note("growing");
	CHECK(room < LARGE);
	resize_in_flight(near, LARGE, 0, used);
	room = query_srq(srq).max_wr;
	CHECK(room >= LARGE);
	posted += fill_receive_queue(far, posted);
	CHECK_EQ(posted - used, room);

	note("shrinking below what is posted");
	CHECK_EQ(try_resize(srq, SMALL), EINVAL);
	CHECK_EQ(query_srq(srq).max_wr, room);

	note("shrinking");
	send_messages(near, used, room - 10);
	expect_messages(far, used, room - 10);
	resize_in_flight(near, SMALL, posted - 10, 10);
	room = query_srq(srq).max_wr;
	CHECK(room >= SMALL && room < 2 * SMALL);
	CHECK_EQ(fill_receive_queue(far, 0), room);
	send_messages(near, 0, room);
	expect_messages(far, 0, room);
	verify(far->buffer);
}

static void past_the_ring(void)
{
	struct ib_srq *srq = create_srq(&card_b, SMALL, 1);
	struct end *near = PAIR(.srq = srq), *far = near->peer;
	struct ib_srq_attr both = { .max_wr = 16 * LARGE, .srq_limit = 3 };
	u32 room = fill_receive_queue(far, 0);

	CHECK(try_resize(srq, 16 * LARGE) != 0);
	CHECK(try_resize(srq, ~0U) != 0);
	CHECK(ibv_modify_srq(srq, &both, IB_SRQ_MAX_WR | IB_SRQ_LIMIT) != 0);
	CHECK_EQ(query_srq(srq).max_wr, room);
	CHECK_EQ(query_srq(srq).srq_limit, 0);
	send_messages(near, 0, room);
	expect_messages(far, 0, room);
}

const struct test_case resize_cases[] = {
	CASE(at_least_four),
	CASE(grow_fill_and_shrink),
	CASE(past_the_ring),
	{}
};
