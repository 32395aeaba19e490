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
	static const unsigned int flags[] = { IB_SEND_SOLICITED, IB_SEND_FENCE };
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
		near->attr.qkey = variant % 2 ? 0x80000000 : 0x7fffffff;
		execute(near, WORK(SEND, .local.length = 8), IB_WC_SUCCESS);
	}
}

static void recover_from_send_error(void)
{
	struct end *near = PAIR();

	for (int mask = 0; mask <= IB_QP_QKEY; mask += IB_QP_QKEY) {
		near->buffer->lkey = 0x7fffff00;
		execute(near, WORK(SEND, .local.length = 8), IB_WC_LOC_PROT_ERR);
		await_state(near, IB_QPS_SQE);
		modify(near, IB_QPS_RTS, mask);
	}
}

/* As IPoIB makes them. */
static void offloads(void)
{
	static const u32 each[] = {
		IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK,
		IB_QP_CREATE_IPOIB_UD_LSO,
	};
	union ib_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };
	struct end *near = PAIR();

	for (u32 i = 0; i < ARRAY_SIZE(each); i++) {
		struct ib_qp_init_attr init = {
			.qp_type = IB_QPT_UD,
			.send_cq = near->send_cq,
			.recv_cq = near->recv_cq,
			.cap = { 16, 16, 1, 1 },
			.create_flags = each[i],
		};

		/* Older cards lack some; the traces show if the drivers agree. */
		near->qp = caller_create_qp(&card_a, &init, false);
		if (!near->qp)
			continue;
		own_qp(near->qp);
		bring_up(near, IB_QPS_RTS);
		CHECK_OK(ib_attach_mcast(near->qp, &group, MULTICAST_LID));
		CHECK_OK(ib_detach_mcast(near->qp, &group, MULTICAST_LID));
	}
}

const struct test_case post_cases[] = {
	CASE_OF(rc, opcodes, RC, SEND),
	CASE_OF(uc, opcodes, UC, SEND),
	CASE_OF(ud, opcodes, UD, SEND),
	CASE(signalling),
	CASE(shared_receives),
	CASE_OF(addresses, addresses, UD, SEND),
	CASE_OF(send_error, recover_from_send_error, UD, SEND),
	CASE_OF(offloads, offloads, UD, SEND),
	{}
};
