// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* CQs, SRQs, QPs of several shapes, and multicast groups. */
#include "steps.h"

static void cq(void)
{
	struct ibv_cq *cq = create_cq(&card_a, 100);

	CHECK_OK(caller_moderate_cq(cq, 0x1234, 0xabcd));
	CHECK_OK(caller_moderate_cq(cq, 0, 0));
	CHECK_OK(ibv_resize_cq(cq, 5000));
	CHECK_OK(ibv_resize_cq(cq, 10));
	create_cq(&card_a, 1);
	create_cq_on(&card_a, 20000, 1);
}

static void cq_with_entries(void)
{
	struct end *near = PAIR();

	post_message_recvs(near, 0, 3);
	send_messages(near->peer, 0, 3);
	expect_messages(near, 0, 1);
	CHECK_OK(ibv_resize_cq(near->recv_cq, 300));
	expect_messages(near, 1, 2);
}

static void srq(void)
{
	struct ibv_srq *srq = create_srq(&card_a, 1000, 1);
	struct ibv_srq_attr attr = { .srq_limit = 0x155 };

	CHECK_OK(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	query_srq(srq);
	attr.srq_limit = 0;
	CHECK_OK(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	create_srq(&card_a, 4, 15);
}

static void qp_shapes(void)
{
	PAIR(.depth = 1);
	PAIR(.depth = 1000, .sges = 30, .port = 2);
	PAIR(.signal_all = true);
	PAIR(.type = IBV_QPT_UD, .srq = create_srq(&card_a, 16, 1),
	     .loopback = true);
}

static void qp_destruction(void)
{
	for (enum ibv_qp_state state = IBV_QPS_RESET; state <= IBV_QPS_ERR; state++) {
		struct end *near = IDLE_PAIR();

		/* Only a failed send leads there: see kernel/post.c. */
		if (state == IBV_QPS_SQE)
			continue;
		bring_up(near, state < IBV_QPS_RTS ? state : IBV_QPS_RTS);
		if (state > IBV_QPS_RTS)
			modify(near, state, 0);
		query_qp(near);
		release(near->qp);
	}
}

static void multicast(void)
{
	union ibv_gid group = { .raw = { 0xff, 0x12, 0x40, 0x1b, [15] = 0x77 } };
	struct end *first = PAIR(.loopback = true);
	struct end *second = first->peer;

	CHECK_OK(ibv_attach_mcast(first->qp, &group, MULTICAST_LID));
	CHECK_OK(ibv_attach_mcast(second->qp, &group, MULTICAST_LID));
	CHECK_OK(ibv_detach_mcast(first->qp, &group, MULTICAST_LID));
	CHECK_OK(ibv_detach_mcast(second->qp, &group, MULTICAST_LID));
}

/* All groups share one chain. They leave from its middle, end and head. */
static void multicast_chain(void)
{
	static const u8 leaving[] = { 2, 4, 1, 3 };
	union ibv_gid group = { .raw = { 0xff, 0x12 } };
	struct end *end = PAIR();

	for (u32 i = 0; i < ARRAY_SIZE(leaving); i++) {
		group.raw[15] = i + 1;
		CHECK_OK(ibv_attach_mcast(end->qp, &group, MULTICAST_LID));
	}
	for (u32 i = 0; i < ARRAY_SIZE(leaving); i++) {
		group.raw[15] = leaving[i];
		CHECK_OK(ibv_detach_mcast(end->qp, &group, MULTICAST_LID));
	}
}

const struct test_case queue_cases[] = {
	CASE(cq),
	CASE(cq_with_entries),
	CASE(srq),
	CASE(qp_shapes),
	CASE(qp_destruction),
	UD_CASE(multicast),
	UD_CASE(multicast_chain),
	{}
};
