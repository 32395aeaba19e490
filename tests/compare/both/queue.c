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

const struct test_case queue_cases[] = {
	CASE(cq),
	CASE(srq),
	CASE(qp_shapes),
	CASE_OF(multicast, multicast, UD, SEND),
	{}
};
