// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive queues. Receives are consumed in the order of posting. */
#include "work.h"

static int arm_limit(struct ibv_srq *srq, u32 limit)
{
	struct ibv_srq_attr attr = { .srq_limit = limit };

	return ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT);
}

static void holds_what_it_reports(void)
{
	static const u32 sizes[] = { 1, 3, 4, 7, 8, 100 };

	for (u32 i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct ibv_srq *srq = create_srq(&card_b, sizes[i], 2);
		struct end *near = PAIR(.depth = 128, .srq = srq);
		struct ibv_srq_attr attr = query_srq(srq);

		note("%u entries", sizes[i]);
		CHECK(attr.max_wr >= sizes[i] && attr.max_sge >= 2);
		CHECK_EQ(attr.srq_limit, 0);
		for (u32 lap = 0; lap < 2; lap++) {
			CHECK_EQ(fill_receive_queue(near->peer, 0), attr.max_wr);
			send_messages(near, 0, attr.max_wr);
			expect_messages(near->peer, 0, attr.max_wr);
			verify(near->peer->buffer);
		}
	}
}

/* Long lists and short ones take turns in each slot. */
static void scatter_up_to(u32 most)
{
	struct ibv_srq *srq = create_srq(&card_b, 3, most);
	struct end *near = PAIR(.srq = srq);
	u32 too_many = query_srq(srq).max_sge + 1;

	for (u32 i = 0; i < most; i++) {
		u32 pieces = i % 2 ? 1 + i / 2 : most - i / 2;

		note("%u pieces", pieces);
		transfer(near, WORK(SEND, .local = { 1, 5000 },
				    .remote = { 7, 5000, pieces }));
	}
	CHECK(try_post_recv(near->peer, 0, LAYOUT(0, 5000, too_many)) != 0);
	ping(near);
}

static void fifteen_entries(void)
{
	scatter_up_to(15);
}

static void thirty_one_entries(void)
{
	scatter_up_to(31);
}

static void limit_once_per_arming(void)
{
	struct ibv_srq *srq = create_srq(&card_b, 15, 1);
	struct end *near = PAIR(.srq = srq), *far = near->peer;

	for (int round = 0; round < 2; round++) {
		note("round %d", round);
		post_message_recvs(far, 0, 10);
		CHECK_OK(arm_limit(srq, 6));
		send_messages(near, 0, 4);
		expect_only_events(IBV_EVENT_SRQ_LIMIT_REACHED, srq, round);
		CHECK_EQ(query_srq(srq).srq_limit, 6);

		send_messages(near, 4, 1);
		await_events(IBV_EVENT_SRQ_LIMIT_REACHED, srq, round + 1);
		CHECK_EQ(query_srq(srq).srq_limit, 0);
		send_messages(near, 5, 5);
		expect_messages(far, 0, 10);
	}

	note("disarmed");
	CHECK_OK(arm_limit(srq, 6));
	CHECK_OK(arm_limit(srq, 0));
	ping(near);
	expect_only_events(IBV_EVENT_SRQ_LIMIT_REACHED, srq, 2);
}

/* A failed QP leaves the shared receives to the others. */
static void last_wqe(void)
{
	struct ibv_srq *srq = create_srq(&card_b, 15, 1);
	struct end *failed = PAIR(.srq = srq)->peer;
	struct end *other = PAIR(.srq = srq, .buffer = failed->buffer)->peer;

	post_message_recvs(failed, 0, 5);
	send_messages(failed->peer, 0, 2);
	expect_messages(failed, 0, 2);
	modify(failed, IBV_QPS_ERR, 0);
	expect_only_events(IBV_EVENT_QP_LAST_WQE_REACHED, failed->qp, 1);
	expect_no_completion(failed->recv_cq);

	send_messages(other->peer, 2, 3);
	expect_messages(other, 2, 3);
	verify(other->buffer);
}

static void busy(void)
{
	struct ibv_srq *srq = create_srq(&card_b, 4, 1);
	struct end *near = PAIR(.srq = srq);

	CHECK_EQ(ibv_destroy_srq(srq), EBUSY);
	ping(near);
	release(near->peer->qp);
	release(srq);
}

#define SHARERS		8
#define EACH		3
#define CASUALTY	5

/* Message n goes to QP n modulo SHARERS, and the QPs are drained unevenly. */
static void use_out_of_order(struct end **fars, u32 first)
{
	for (u32 n = 0; n < SHARERS * EACH; n++) {
		send_messages(fars[n % SHARERS]->peer, first + n, 1);
		expect_message_bytes(fars[n % SHARERS], first + n);
	}
	settle();

	for (u32 turn = 0; turn < SHARERS; turn++) {
		u32 i = (turn * 3 + 4) % SHARERS;

		/* It dies with its completions unread. */
		if (i == CASUALTY) {
			release(fars[i]->qp);
			continue;
		}
		for (u32 n = i; n < SHARERS * EACH; n += SHARERS)
			expect_messages(fars[i], first + n, 1);
	}
}

static void free_list(void)
{
	struct ibv_srq *srq = create_srq(&card_b, 31, 1);
	struct buffer *buffer = create_buffer(&card_b, 16384);
	u32 room = query_srq(srq).max_wr, used = 0;
	struct end *fars[SHARERS];

	for (u32 i = 0; i < SHARERS; i++)
		fars[i] = PAIR(.srq = srq, .buffer = buffer)->peer;
	CHECK_EQ(fill_receive_queue(fars[0], 0), room);

	for (u32 round = 0; round < 3; round++) {
		note("round %u", round);
		use_out_of_order(fars, used);
		verify(buffer);
		CHECK_EQ(fill_receive_queue(fars[0], used + room),
			 SHARERS * EACH);
		used += SHARERS * EACH;
		fars[CASUALTY] = PAIR(.srq = srq, .buffer = buffer)->peer;
	}

	note("every slot works");
	send_messages(fars[0]->peer, used, room);
	expect_messages(fars[0], used, room);
	verify(buffer);
}

static void reset_returns_slots(void)
{
	struct end *near = PAIR(.srq = create_srq(&card_b, 7, 1));
	struct end *far = near->peer;
	u32 room = fill_receive_queue(far, 0);

	send_messages(near, 0, 4);
	settle();
	modify(far, IBV_QPS_RESET, 0);
	CHECK_EQ(fill_receive_queue(far, room), 4);
}

static void refuse_srq(u32 max_wr, u32 max_sge)
{
	struct ibv_srq_init_attr init = {
		.attr = { .max_wr = max_wr, .max_sge = max_sge },
	};

	note("%u requests, %u entries", max_wr, max_sge);
	CHECK_REFUSED(caller_create_srq(&card_b, &init), EINVAL);
}

static void past_limits(void)
{
	struct ibv_srq *srq = create_srq(&card_b, 15, 1);

	CHECK_EQ(arm_limit(srq, query_srq(srq).max_wr + 1), EINVAL);
	refuse_srq(card_b.limits.max_srq_wr + 1, 1);
	refuse_srq(1, card_b.limits.max_srq_sge + 1);
	refuse_srq(~0U, 1);
	refuse_srq(1, ~0U);
}

/*
 * Resizing is offered only to callers who can have it. The core gives one set
 * of flags to both kinds, so the kernel's may have it without the offer.
 */
static void resize_as_advertised(void)
{
	bool offered = card_b.limits.device_cap_flags & IBV_DEVICE_SRQ_RESIZE;
	struct ibv_srq *srq = create_srq(&card_b, 15, 1);
	struct ibv_srq_attr attr = { .max_wr = 7 };
	int err = ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR);

	CHECK(!offered || !err);
	CHECK_EQ(fill_receive_queue(PAIR(.srq = srq)->peer, 0), err ? 15 : 7);
}

const struct test_case srq_cases[] = {
	CASE(holds_what_it_reports),
	CASE(fifteen_entries),
	CASE(thirty_one_entries),
	CASE(limit_once_per_arming),
	CASE_OF(rc_last_wqe, last_wqe, RC, SEND),
	CASE_OF(ud_last_wqe, last_wqe, UD, SEND),
	CASE(busy),
	CASE(free_list),
	CASE(reset_returns_slots),
	CASE(past_limits),
	CASE(resize_as_advertised),
	{}
};
