// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Work requests of each opcode, with each flag and several lengths of list. */
#include "kernel_steps.h"

#define SGES		6
#define IMMEDIATE	0x89abcdef

/* Card A sends, and then receives what its peer sends. */
static void exchange(struct end *near, struct work work)
{
	work.imm = IMMEDIATE;
	transfer(near, work);
	transfer(near->peer, work);
}

static void vary(enum ib_wr_opcode opcode)
{
	static const unsigned int flags[] = {
		IB_SEND_SOLICITED, IB_SEND_FENCE, IB_SEND_SOLICITED | IB_SEND_FENCE,
	};
	struct end *near = PAIR(.sges = SGES, .depth = 32);
	struct work work = { .opcode = opcode };

	for (u32 pieces = 0; pieces <= SGES; pieces++) {
		work.local = LAYOUT(3, 100 * pieces, pieces);
		/* RDMA has one remote piece; a receive has a list. */
		if (opcode == IB_WR_SEND)
			work.remote = LAYOUT(5, 1000, pieces);
		exchange(near, work);
	}
	for (u32 i = 0; i < ARRAY_SIZE(flags); i++) {
		work.flags = flags[i];
		exchange(near, work);
	}
}

static void opcodes(void)
{
	vary(IB_WR_SEND);
	vary(IB_WR_SEND_WITH_IMM);
	if (this_case->type == IB_QPT_UD)
		return;
	vary(IB_WR_RDMA_WRITE);
	vary(IB_WR_RDMA_WRITE_WITH_IMM);
	if (this_case->type == IB_QPT_RC)
		vary(IB_WR_RDMA_READ);
}

static void signalling(void)
{
	struct work chain[] = {
		WORK(RDMA_WRITE, .local.length = 8, .unsignalled = true),
		WORK(RDMA_WRITE, .local.length = 8, .id = 1),
	};
	struct end *near = PAIR();
	int posted;

	CHECK_OK(try_post_chain(near, chain, ARRAY_SIZE(chain), &posted));
	expect_completion(near->send_cq, 1, IB_WC_SUCCESS);
	execute(PAIR(.signal_all = true), chain[0], IB_WC_SUCCESS);
}

static void shared_receives(void)
{
	struct end *near = PAIR(.srq = create_srq(&card_a, 16, 3), .loopback = true);

	for (u32 pieces = 1; pieces <= 3; pieces++)
		transfer(near, WORK(SEND, .local.length = 8,
				    .remote = { 0, 300, pieces }));
}

/* Nobody has these addresses, but a datagram completes once it has left. */
static void addresses(void)
{
	for (u32 variant = 0; variant < VARIANTS; variant++) {
		struct rdma_ah_attr path = varied_path(variant);
		struct end *near = PAIR(.port = path.port_num);

		near->ah = create_ah(&card_a, &path);
		CHECK_OK(rdma_query_ah(near->ah, &path));
		near->attr.qkey = variant % 2 ? 0x80000000 : 0x7fffffff;
		execute(near, WORK(SEND, .local.length = 8), IB_WC_SUCCESS);
	}
}

static void recover_from_send_error(void)
{
	int optional = this_case->type == IB_QPT_UD ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS;
	struct end *near = PAIR();

	for (int mask = 0; mask <= optional; mask += optional) {
		near->buffer->lkey = 0x7fffff00;
		execute(near, WORK(SEND, .local.length = 8), IB_WC_LOC_PROT_ERR);
		await_state(near, IB_QPS_SQE);
		modify(near, IB_QPS_RTS, mask);
	}
}

/* Past one lap of the CQ, and of the sequence number */
static void arming(void)
{
	struct end *near = PAIR(.send_cq = create_cq(&card_a, 3));

	for (int events = 1; events <= 6; events++) {
		CHECK_OK(ib_req_notify_cq(near->send_cq, IB_CQ_SOLICITED));
		CHECK_OK(ib_req_notify_cq(near->send_cq,
					  IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS));
		ping(near);
		await_events(EVENT_COMPLETION, near->send_cq, events);
	}
}

/* The owner bit has turned twice, and short WQEs lie where long ones were. */
static void laps(void)
{
	/* For this shape both drivers choose a ring of 32 slots. */
	struct end *near = PAIR(.sges = 4, .depth = 1);

	for (u32 i = 0; i < 80; i++)
		execute(near, WORK(RDMA_WRITE, .local = { 0, 100, 1 + i % 3 }),
			IB_WC_SUCCESS);
}

const struct test_case post_cases[] = {
	CASE_OF(rc, opcodes, RC, SEND),
	CASE_OF(uc, opcodes, UC, SEND),
	CASE_OF(ud, opcodes, UD, SEND),
	CASE(signalling),
	CASE(shared_receives),
	CASE_OF(addresses, addresses, UD, SEND),
	CASE_OF(ud_send_error, recover_from_send_error, UD, SEND),
	CASE_OF(uc_send_error, recover_from_send_error, UC, SEND),
	CASE(arming),
	CASE(laps),
	{}
};
