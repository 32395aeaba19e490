// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion queues: notification, resizing, moderation and overrun. */
#include "work.h"

static void arm(struct ibv_cq *cq)
{
	CHECK_OK(ibv_req_notify_cq(cq, false));
}

static void complete_writes(struct end *near, u32 first, u32 count)
{
	for (u32 i = 0; i < count; i++)
		post_send(near, WORK(RDMA_WRITE, .id = first + i));
}

/* Six rounds take the card's two-bit arming sequence all the way round. */
static void one_event_per_arming(void)
{
	struct end *near = PAIR();
	struct ibv_cq *cq = near->send_cq;

	ping(near);
	expect_only_events(EVENT_COMPLETION, cq, 0);
	for (int round = 1; round <= 6; round++) {
		note("round %d", round);
		arm(cq);
		if (round % 2)
			arm(cq);
		ping(near);
		await_events(EVENT_COMPLETION, cq, round);
		ping(near);
	}
	expect_only_events(EVENT_COMPLETION, cq, 6);
}

static void solicited_only(void)
{
	struct end *near = PAIR(), *far = near->peer;

	CHECK_OK(ibv_req_notify_cq(far->recv_cq, true));
	ping(near);
	expect_only_events(EVENT_COMPLETION, far->recv_cq, 0);
	transfer(near, WORK(SEND, .flags = IBV_SEND_SOLICITED));
	await_events(EVENT_COMPLETION, far->recv_cq, 1);

	note("arming for any completion overrides it");
	CHECK_OK(ibv_req_notify_cq(far->recv_cq, true));
	arm(far->recv_cq);
	ping(near);
	await_events(EVENT_COMPLETION, far->recv_cq, 2);

	note("an error counts as solicited");
	CHECK_OK(ibv_req_notify_cq(far->recv_cq, true));
	post_message_recvs(far, 0, 1);
	modify(far, IBV_QPS_ERR, 0);
	expect_only_events(EVENT_COMPLETION, far->recv_cq, 3);
}

/* Consumers poll and then arm, and rely on this for what came in between. */
static void armed_late(void)
{
	struct end *near = PAIR();

	post_message_recvs(near->peer, 0, 1);
	send_messages(near, 0, 1);
	settle();
	arm(near->peer->recv_cq);
	await_events(EVENT_COMPLETION, near->peer->recv_cq, 1);
}

static void every_vector(void)
{
	int vectors = card_a.context->num_comp_vectors;

	CHECK(vectors >= 1);
	for (int vector = 0; vector < vectors; vector++) {
		struct ibv_cq *cq = create_cq_on(&card_a, 4, vector);
		struct end *near = PAIR(.send_cq = cq);

		note("vector %d of %d", vector, vectors);
		for (int round = 1; round <= 2; round++) {
			arm(cq);
			ping(near);
			await_events(EVENT_COMPLETION, cq, round);
		}
	}
}

/* The first and the last of many CQs on one vector both get their events. */
static void crowded_vector(void)
{
	struct ibv_cq *ends[] = { create_cq_on(&card_a, 4, 0), NULL };

	for (int i = 0; i < 140; i++)
		ends[1] = create_cq_on(&card_a, 4, 0);

	for (int i = 0; i < 2; i++) {
		struct end *near = PAIR(.send_cq = ends[i]);

		arm(ends[i]);
		ping(near);
		await_events(EVENT_COMPLETION, ends[i], 1);
	}
}

static void poll_many(void)
{
	enum { COUNT = 12, ASKED = 5 };
	struct ibv_wc *wcs = scratch((COUNT + ASKED) * sizeof(*wcs));
	struct end *near = PAIR();
	int got = 0;

	complete_writes(near, 0, COUNT);
	settle();
	CHECK_EQ(ibv_poll_cq(near->send_cq, 0, wcs), 0);
	for (u64 end = caller_now_ms() + DEADLINE_MS; got < COUNT;) {
		int count = ibv_poll_cq(near->send_cq, ASKED, wcs + got);

		CHECK(count >= 0 && count <= ASKED && caller_now_ms() < end);
		got += count;
	}
	CHECK_EQ(got, COUNT);
	for (int i = 0; i < COUNT; i++)
		CHECK_EQ(wcs[i].wr_id, i);
}

static void resize(struct ibv_cq *cq, int entries)
{
	CHECK_OK(ibv_resize_cq(cq, entries));
	CHECK(cq->cqe >= entries);
}

/* Growing and shrinking, with the consumer at many places in the ring. */
static void resize_with_pending(void)
{
	static const int sizes[] = { 31, 15, 255, 15, 63, 31, 1023, 15 };
	struct ibv_cq *cq = create_cq(&card_b, 15);
	struct end *near = PAIR(.recv_cq = cq), *far = near->peer;

	for (u32 i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		u32 pending = i * 3 % 11;

		note("round %u, %u pending", i, pending);
		post_message_recvs(far, 0, pending + 3);
		send_messages(near, 0, pending);
		resize(cq, sizes[i % ARRAY_SIZE(sizes)]);
		send_messages(near, pending, 3);
		expect_messages(far, 0, pending + 3);
		verify(far->buffer);
	}
	expect_no_completion(cq);
}

static void resize_under_traffic(void)
{
	struct ibv_cq *cq = create_cq(&card_a, 63);
	struct end *near = PAIR(.depth = 40, .send_cq = cq);

	for (u32 round = 0; round < 10; round++) {
		note("round %u", round);
		complete_writes(near, 0, 40);
		resize(cq, round % 2 ? 63 : 127);
		expect_completions(cq, 0, 40, IBV_WC_SUCCESS);
	}
}

static void resize_gives_room(void)
{
	struct ibv_cq *cq = create_cq(&card_b, 3);
	struct end *near = PAIR(.depth = 100, .recv_cq = cq), *far = near->peer;

	arm(cq);
	resize(cq, 100);
	post_message_recvs(far, 0, 100);
	send_messages(near, 0, 100);
	await_events(EVENT_COMPLETION, cq, 1);
	expect_messages(far, 0, 100);
}

static void resize_refused(void)
{
	struct end *near = PAIR(), *far = near->peer;
	int entries = far->recv_cq->cqe;

	post_message_recvs(far, 0, 12);
	send_messages(near, 0, 12);
	settle();
	CHECK_EQ(ibv_resize_cq(far->recv_cq, 3), EINVAL);
	CHECK_EQ(ibv_resize_cq(far->recv_cq, 0), EINVAL);
	CHECK_EQ(ibv_resize_cq(far->recv_cq, card_b.limits.max_cqe + 1), EINVAL);
	CHECK_EQ(far->recv_cq->cqe, entries);
	expect_messages(far, 0, 12);
	ping(near);
}

/*
 * The event waits for the count or the period, here the largest of each. A slow
 * machine can only make it later, so the case checks that it is not early.
 */
static void moderation(void)
{
	enum { MOST = 0xffff };
	struct end *near = PAIR();
	struct ibv_cq *cq = near->send_cq;
	u64 start;

	CHECK_OK(caller_moderate_cq(cq, MOST, MOST));
	arm(cq);
	start = caller_now_ms();
	execute(near, WORK(RDMA_WRITE), IBV_WC_SUCCESS);
	await_events(EVENT_COMPLETION, cq, 1);
	CHECK(caller_now_ms() - start >= MOST / 1000 * 9 / 10);

	CHECK_OK(caller_moderate_cq(cq, 8, MOST));
	arm(cq);
	complete_writes(near, 0, 8);
	expect_completions(cq, 0, 8, IBV_WC_SUCCESS);
	await_events(EVENT_COMPLETION, cq, 2);

	CHECK_OK(caller_moderate_cq(cq, 0, 0));
	arm(cq);
	ping(near);
	expect_only_events(EVENT_COMPLETION, cq, 3);
}

static void overrun(void)
{
	struct ibv_cq *cq = create_cq(&card_a, 3);
	struct end *near = PAIR(.send_cq = cq);

	complete_writes(near, 0, cq->cqe);
	expect_only_events(IBV_EVENT_CQ_ERR, cq, 0);
	complete_writes(near, 0, 8);
	expect_only_events(IBV_EVENT_CQ_ERR, cq, 1);

	note("a QP that cannot report its work fails");
	expect_only_events(IBV_EVENT_QP_FATAL, near->qp, 1);
	await_state(near, IBV_QPS_ERR);
	note("others are not harmed");
	ping(PAIR());
}

static void busy(void)
{
	struct end *near = PAIR();

	CHECK_EQ(ibv_destroy_cq(near->send_cq), EBUSY);
	ping(near);
}

static void create_past_limits(void)
{
#ifndef __KERNEL__
	/* Linux 7 warns of a kernel caller that asks for this. */
	CHECK_REFUSED(caller_create_cq(&card_a, 0, 0), EINVAL);
#endif
	CHECK_REFUSED(caller_create_cq(&card_a, card_a.limits.max_cqe + 1, 0),
		      EINVAL);
}

static void vector_past_limit(void)
{
	int vectors = card_a.context->num_comp_vectors;

	CHECK_REFUSED(caller_create_cq(&card_a, 1, vectors), EINVAL);
}

const struct test_case cq_cases[] = {
	CASE(one_event_per_arming),
	CASE(solicited_only),
	CASE(armed_late),
	CASE(every_vector),
	CASE(crowded_vector),
	CASE(poll_many),
	CASE(resize_with_pending),
	CASE(resize_under_traffic),
	CASE(resize_gives_room),
	CASE(resize_refused),
	CASE(moderation),
	CASE(overrun),
	CASE(busy),
	CASE(create_past_limits),
	CASE(vector_past_limit),
	{}
};
