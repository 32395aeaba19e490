// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What only the ibv_wr_*() calls can do. style.c puts the other suites through them. */
#include "user.h"

#define SEVERAL_CHUNKS 200

static struct end *extended_pair(void)
{
	set_extended_qps();
	return PAIR(.inline_bytes = SEVERAL_CHUNKS, .sges = 2);
}

static struct ibv_qp_ex *start(struct end *end)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end->qp);

	CHECK_MADE(qp);
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

static void begin_send(struct ibv_qp_ex *qp, const struct end *end)
{
	ibv_wr_send(qp);
	if (end->ah)
		ibv_wr_set_ud_addr(qp, end->ah, end->attr.dest_qp_num, end->attr.qkey);
}

static void add_message(struct ibv_qp_ex *qp, struct end *end, u32 number)
{
	struct ibv_sge sge;

	layout_sges(end->buffer, message(end, number).local, &sge);
	qp->wr_id = number;
	begin_send(qp, end);
	ibv_wr_set_sge(qp, sge.lkey, sge.addr, sge.length);
}

static void expect_nothing_sent(struct end *near)
{
	expect_no_completion(near->send_cq);
	expect_no_completion(near->peer->recv_cq);
	verify(near->peer->buffer);
}

/* The card is busy meanwhile, and so reads ahead. The model objects to any lost stamp. */
static void aborted(void)
{
	struct end *near = extended_pair(), *far = near->peer;

	for (u32 round = 0; round < 4 * near->cap.max_send_wr; round++) {
		struct ibv_qp_ex *qp;

		post_message_recvs(far, round, 1);
		post_send(near, message(near, round));
		qp = start(near);
		for (int i = 0; i < 3; i++) {
			begin_send(qp, near);
			ibv_wr_set_inline_data(qp, near->buffer->bytes, SEVERAL_CHUNKS);
		}
		ibv_wr_abort(qp);
		expect_completion(near->send_cq, round, IBV_WC_SUCCESS);
		expect_messages(far, round, 1);
	}
	post_message_recvs(far, 0, 1);
	expect_nothing_sent(near);
}

static void nothing_runs_before_it_is_complete(void)
{
	struct end *near = extended_pair(), *far = near->peer;
	struct ibv_qp_ex *qp;

	post_message_recvs(far, 0, 4);
	post_send(near, message(near, 0));
	qp = start(near);
	for (u32 i = 1; i < 4; i++)
		add_message(qp, near, i);
	expect_completion(near->send_cq, 0, IBV_WC_SUCCESS);
	expect_messages(far, 0, 1);
	expect_nothing_sent(near);

	CHECK_OK(ibv_wr_complete(qp));
	expect_completions(near->send_cq, 1, 3, IBV_WC_SUCCESS);
	expect_messages(far, 1, 3);
	verify(far->buffer);
}

enum mistake {
	TOO_MANY_REQUESTS,
	TOO_MANY_ENTRIES,
	TOO_LONG_INLINE,
	INLINE_READ,
	DATA_TWICE,
	WRONG_ADDRESS,
	WRONG_OPERATION,
	MISTAKES
};

/* Returns the errno that it deserves. */
static int make_mistake(struct ibv_qp_ex *qp, struct end *near, enum mistake mistake)
{
	static const struct ibv_sge sges[MAX_SGES];
	void *bytes = near->buffer->bytes;

	switch (mistake) {
	case TOO_MANY_REQUESTS:
		for (u32 i = 0; i < near->cap.max_send_wr; i++)
			add_message(qp, near, 0);
		return ENOMEM;
	case TOO_MANY_ENTRIES:
		begin_send(qp, near);
		ibv_wr_set_sge_list(qp, near->cap.max_send_sge + 1, sges);
		return EINVAL;
	case TOO_LONG_INLINE:
		begin_send(qp, near);
		ibv_wr_set_inline_data(qp, bytes, near->cap.max_inline_data + 1);
		return ENOMEM;
	case INLINE_READ:
		ibv_wr_rdma_read(qp, 0, 0);
		ibv_wr_set_inline_data(qp, bytes, 1);
		return EINVAL;
	case DATA_TWICE:
		ibv_wr_set_sge_list(qp, 1, sges);
		return EINVAL;
	case WRONG_ADDRESS:
		ibv_wr_send(qp);
		if (!near->ah)
			ibv_wr_set_xrc_srqn(qp, 1);
		return EINVAL;
	default:
		ibv_wr_atomic_fetch_add(qp, 0, 0, 1);
		ibv_wr_set_sge_list(qp, near->ah ? 1 : 2, sges);
		return EINVAL;
	}
}

static void one_mistake_drops_all(void)
{
	struct end *near = extended_pair();

	post_message_recvs(near->peer, 0, 1);
	for (enum mistake mistake = 0; mistake < MISTAKES; mistake++) {
		struct ibv_qp_ex *qp = start(near);
		int deserved;

		note("mistake %d", mistake);
		add_message(qp, near, 0);
		deserved = make_mistake(qp, near, mistake);
		CHECK_EQ(ibv_wr_complete(qp), deserved);
	}
	CHECK_OK(ibv_wr_complete(start(near)));
	expect_nothing_sent(near);
	send_messages(near, 0, 1);
	expect_messages(near->peer, 0, 1);
}

static void operations_that_a_transport_lacks(void)
{
	static const struct {
		enum ibv_qp_type type;
		u64 operation;
	} lacking[] = {
		{ IBV_QPT_UD, IBV_QP_EX_WITH_RDMA_WRITE },
		{ IBV_QPT_UD, IBV_QP_EX_WITH_TSO },
		{ IBV_QPT_UC, IBV_QP_EX_WITH_RDMA_READ },
		{ IBV_QPT_UC, IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP },
		{ IBV_QPT_RC, IBV_QP_EX_WITH_FLUSH },
		{ IBV_QPT_RC, IBV_QP_EX_WITH_ATOMIC_WRITE },
	};
	struct ibv_cq *cq = create_cq(&card_a, 1);

	for (size_t i = 0; i < ARRAY_SIZE(lacking); i++) {
		struct ibv_qp_init_attr_ex init = {
			.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
			.qp_type = lacking[i].type,
			.send_ops_flags = IBV_QP_EX_WITH_SEND | lacking[i].operation,
			.pd = card_a.pd,
			.send_cq = cq,
			.recv_cq = cq,
		};

		note("row %zu", i);
		CHECK_REFUSED(ibv_create_qp_ex(card_a.context, &init), EOPNOTSUPP);
	}
}

const struct test_case batch_cases[] = {
	CASE(aborted),
	CASE(nothing_runs_before_it_is_complete),
	CASE(one_mistake_drops_all),
	CASE_OF(ud_mistakes, one_mistake_drops_all, UD, SEND),
	CASE(operations_that_a_transport_lacks),
	{}
};
