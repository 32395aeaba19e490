// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* XRC: one connection that reaches every SRQ of a domain. */
#include <fcntl.h>

#include "user.h"

DESTRUCTOR(xrcd, ibv_close_xrcd)

static struct ibv_xrcd *open_domain(void)
{
	struct ibv_xrcd_init_attr init = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct ibv_xrcd *xrcd = ibv_open_xrcd(card_b.context, &init);

	CHECK_MADE(xrcd);
	defer(destroy_xrcd, xrcd);
	return xrcd;
}

/* A far end with an SRQ, a CQ and a buffer, but as yet no QP. */
static struct end *create_receiver(struct ibv_xrcd *xrcd)
{
	struct end *far = scratch(sizeof(*far));
	struct ibv_srq_init_attr_ex init = {
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.attr = { .max_wr = 15, .max_sge = 3 },
		.srq_type = IBV_SRQT_XRC,
		.pd = card_b.pd,
		.xrcd = xrcd,
		.cq = create_cq(&card_b, 32),
	};

	far->card = &card_b;
	far->buffer = create_buffer(&card_b, 16384);
	far->recv_cq = init.cq;
	far->srq = ibv_create_srq_ex(card_b.context, &init);
	own_srq(far->srq);
	return far;
}

/* Has the near end's work go to this receiver, over the same connection. */
static void select_receiver(struct end *near, struct end *far)
{
	far->qp = near->peer->qp;
	far->peer = near;
	near->peer = far;
	CHECK_OK(ibv_get_srq_num(far->srq, &near->remote_srqn));
}

static struct end *create_connection(struct ibv_xrcd *xrcd)
{
	struct ibv_qp_init_attr_ex init = {
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.qp_type = IBV_QPT_XRC_RECV,
		.xrcd = xrcd,
	};
	struct end *near = create_end(&card_a, (struct spec){ IBV_QPT_XRC_SEND });
	struct end *far = create_receiver(xrcd);

	far->qp = ibv_create_qp_ex(card_b.context, &init);
	own_qp(far->qp);
	introduce(near, far, 1);
	select_receiver(near, far);
	return near;
}

static struct end *connect_to(struct ibv_xrcd *xrcd)
{
	return connect_pair(create_connection(xrcd));
}

static void transitions(void)
{
	struct end *near = create_connection(open_domain());

	try_every_transition(near);
	try_every_transition(near->peer);
	ping(connect_pair(near));
}

static void migration(void)
{
	migrate_on_request(connect_to(open_domain()));
}

static void every_operation(void)
{
	struct end *near = connect_to(open_domain());

	transfer(near, WORK(SEND_WITH_IMM, .local = { 1, 5000 }, .imm = 7,
			    .remote = { 3, 5000, 3 }));
	transfer(near, WORK(RDMA_WRITE, .local = { 1, 5000 }));
	transfer(near, WORK(RDMA_WRITE_WITH_IMM, .local = { 1, 50 }, .imm = 8));
	transfer(near, WORK(RDMA_READ, .local = { 1, 5000 }));

	store_word(near->peer->buffer, 0, 40);
	execute(near, WORK(ATOMIC_FETCH_AND_ADD, .local = { 0, 8 },
			   .compare_add = 2), IBV_WC_SUCCESS);
	expect_word(near->peer->buffer, 0, 42);
	verify(near->peer->buffer);
}

static void several_srqs(void)
{
	struct ibv_xrcd *xrcd = open_domain();
	struct end *near = connect_to(xrcd);
	struct end *receivers[] = { near->peer, create_receiver(xrcd) };

	/* Enough for each SRQ to reuse its slots. */
	for (u32 i = 0; i < 40; i++) {
		select_receiver(near, receivers[i % 2]);
		ping(near);
	}
}

static void other_domain(void)
{
	struct end *near = connect_to(open_domain());
	struct end *stranger = create_receiver(open_domain());

	select_receiver(near, stranger);
	post_message_recvs(stranger, 0, 1);
	execute(near, message(near, 0), IBV_WC_REM_INV_REQ_ERR);
	expect_no_completion(stranger->recv_cq);
	verify(stranger->buffer);
}

static void limit_event(void)
{
	struct end *near = connect_to(open_domain());
	struct ibv_srq *srq = near->peer->srq;
	struct ibv_srq_attr attr = { .srq_limit = 2 };

	post_message_recvs(near->peer, 0, 3);
	CHECK_OK(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	send_messages(near, 0, 3);
	expect_only_events(IBV_EVENT_SRQ_LIMIT_REACHED, srq, 1);
}

/* No traffic breaks an SRQ, and only an XRC one shows its number. */
static struct ibv_srq *break_srq(void)
{
	struct end *near = connect_to(open_domain());

	inject_fault("srq-error %u", near->remote_srqn);
	expect_only_events(IBV_EVENT_SRQ_ERR, near->peer->srq, 1);
	return near->peer->srq;
}

static void error_event(void)
{
	break_srq();
	ping(connect_to(open_domain()));
}

static void query_shows_error(void)
{
	struct ibv_srq_attr attr;

	CHECK_EQ(ibv_query_srq(break_srq(), &attr), EIO);
}

/* The target lives while any handle to it does, and holds its domain. */
static void shared_target(void)
{
	struct ibv_xrcd *xrcd = open_domain();
	struct end *near = connect_to(xrcd), *far = near->peer;
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD |
			     IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = far->qp->qp_num,
		.xrcd = xrcd,
		.qp_type = IBV_QPT_XRC_RECV,
	};
	struct ibv_qp *second = ibv_open_qp(card_b.context, &attr);

	own_qp(second);
	release(far->qp);
	far->qp = second;
	CHECK_EQ(ibv_close_xrcd(xrcd), EBUSY);
	CHECK_EQ(query_qp(far)->dest_qp_num, near->qp->qp_num);
	ping(near);
}

const struct test_case xrc_cases[] = {
	CASE(every_operation),
	CASE(transitions),
	CASE(migration),
	CASE(several_srqs),
	CASE(other_domain),
	CASE(limit_event),
	CASE(error_event),
	CASE(query_shows_error),
	CASE(shared_target),
	{}
};
