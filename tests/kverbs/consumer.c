// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Verbs that only the kernel's consumers call. */
#include "kernel.h"

/* The id of every request on a CQ that the core polls. */
struct tally {
	struct ib_cqe cqe;
	atomic_t succeeded;
	atomic_t flushed;
};

static void count_completion(struct ib_cq *cq, struct ib_wc *wc)
{
	struct tally *tally = container_of(wc->wr_cqe, struct tally, cqe);

	if (wc->status == IB_WC_SUCCESS)
		atomic_inc(&tally->succeeded);
	else if (wc->status == IB_WC_WR_FLUSH_ERR)
		atomic_inc(&tally->flushed);
}

static struct tally *create_tally(void)
{
	struct tally *tally = scratch(sizeof(*tally));

	tally->cqe.done = count_completion;
	return tally;
}

static int free_polled_cq(void *cq)
{
	ib_free_cq(cq);
	return 0;
}

static struct ib_cq *create_polled_cq(struct card *card,
				      enum ib_poll_context context)
{
	struct ib_cq *cq = or_errno(ib_alloc_cq_any(card->context, NULL, 512,
						    context));

	CHECK_MADE(cq);
	defer(free_polled_cq, cq);
	return cq;
}

/* The core polls and then arms, so a completion in between must not be lost. */
static void run_polled(bool resizing)
{
	enum { ROUNDS = 20, BATCH = 50 };
	struct tally *tally = create_tally();
	struct ib_cq *send_cq = create_polled_cq(&card_a, IB_POLL_SOFTIRQ);
	struct ib_cq *recv_cq = create_polled_cq(&card_b, IB_POLL_WORKQUEUE);
	struct end *near = PAIR(.depth = BATCH, .send_cq = send_cq,
				.recv_cq = recv_cq);

	for (int round = 1; round <= ROUNDS; round++) {
		for (int i = 0; i < BATCH; i++) {
			post_recv(near->peer, (uintptr_t)tally, LAYOUT());
			post_send(near, WORK(SEND, .id = (uintptr_t)tally));
		}
		if (resizing) {
			CHECK_OK(ib_resize_cq(send_cq, 100 << round % 2));
			CHECK_OK(ib_resize_cq(recv_cq, 100 << round % 2));
		}
		AWAIT(atomic_read(&tally->succeeded) == 2 * round * BATCH,
		      "%d completions in %d rounds",
		      atomic_read(&tally->succeeded), round);
	}
}

static void polled_by_the_core(void)
{
	run_polled(false);
}

/* The poller may reach the end of the old ring before the resize returns. */
static void resized_while_polled(void)
{
	run_polled(true);
}

static void drain(struct ib_srq *srq)
{
	struct tally *tally = create_tally();
	struct ib_cq *cq = create_polled_cq(&card_b, IB_POLL_SOFTIRQ);
	struct end *end = create_end(&card_b, (struct spec){
		.send_cq = cq, .recv_cq = cq, .srq = srq,
	});

	/* The peer has no receives, so the sends stay in the queue. */
	introduce(end, create_end(&card_a, (struct spec){}), 1);
	connect_pair(end);
	for (int i = 0; i < 5; i++) {
		post_recv(end, (uintptr_t)tally, LAYOUT());
		post_send(end, WORK(SEND, .id = (uintptr_t)tally));
	}
	ib_drain_qp(end->qp);
	CHECK_EQ(atomic_read(&tally->flushed), srq ? 5 : 10);
}

static void drain_qp(void)
{
	drain(NULL);
}

/* The core's marker is an RDMA write, which a UD QP does not have. */
static void drain_datagram_qp(void)
{
	struct tally *tally = create_tally();
	struct end *near = PAIR(.send_cq = create_polled_cq(&card_a,
							    IB_POLL_SOFTIRQ));

	post_send(near, WORK(SEND, .id = (uintptr_t)tally));
	ib_drain_sq(near->qp);
	CHECK_EQ(atomic_read(&tally->flushed) + atomic_read(&tally->succeeded), 1);
}

static void drain_qp_on_srq(void)
{
	drain(create_srq(&card_b, 15, 1));
}

static void query_address_handle(void)
{
	struct rdma_ah_attr path = caller_path(2, 0x1234), got;

	path.sl = 9;
	CHECK_OK(rdma_query_ah(create_ah(&card_a, &path), &got));
	CHECK_EQ(got.type, RDMA_AH_ATTR_TYPE_IB);
	CHECK_EQ(got.port_num, 2);
	CHECK_EQ(got.ib.dlid, 0x1234);
	CHECK_EQ(got.sl, 9);
	CHECK_EQ(got.ah_flags, 0);

	add_grh(&path, port_gid(&card_b, 2));
	path.grh.flow_label = 0xfedcb;
	path.grh.traffic_class = 0xc3;
	CHECK_OK(rdma_query_ah(create_ah(&card_a, &path), &got));
	CHECK_EQ(got.ah_flags, IB_AH_GRH);
	CHECK_EQ(got.sl, 9);
	CHECK_EQ(got.grh.flow_label, 0xfedcb);
	CHECK_EQ(got.grh.traffic_class, 0xc3);
	CHECK_EQ(got.grh.hop_limit, path.grh.hop_limit);
	CHECK_EQ(got.grh.sgid_index, 0);
	CHECK(!memcmp(&got.grh.dgid, &path.grh.dgid, sizeof(got.grh.dgid)));
}

/* The card reads a length of 0 as 2 GiB here too, and would overrun. */
static void empty_scatter_entry(void)
{
	struct end *near = PAIR(.sges = 2), *far = near->peer;
	struct layout room = { 1000, 100 };
	struct ib_sge sges[2];
	struct ib_recv_wr wr = { .sg_list = sges, .num_sge = 2 };

	layout_sges(far->buffer, LAYOUT(0, 0, 1), &sges[0]);
	layout_sges(far->buffer, room, &sges[1]);
	CHECK_OK(ib_post_recv(far->qp, &wr, NULL));
	execute(near, WORK(SEND, .local = room), IB_WC_SUCCESS);
	expect_completion(far->recv_cq, 0, IB_WC_SUCCESS);
	expect_copy(far->buffer, room, 0, near->buffer, room);
	verify(far->buffer);
}

/* Only user space has the card see a request that its transport lacks. */
static void opcode_of_another_transport(void)
{
	struct end *near = PAIR(.type = IB_QPT_UC);

	CHECK_EQ(try_post_send(near, WORK(RDMA_READ, .local = { 0, 8 })), EINVAL);
	ping(near);
	near = PAIR(.type = IB_QPT_UD);
	CHECK_EQ(try_post_send(near, WORK(RDMA_WRITE)), EINVAL);
	ping(near);
}

static void unknown_opcode(void)
{
	struct end *near = PAIR();

	CHECK_EQ(try_post_send(near, (struct work){ .opcode = 0x7f }), EINVAL);
	ping(near);
}

static int dealloc_xrcd(void *xrcd)
{
	return -ib_dealloc_xrcd_user(xrcd, NULL);
}

/* The refusal leaves the domain and the CQ free to be destroyed. */
static void xrc_srq_refused(void)
{
	struct ib_srq_init_attr init = {
		.srq_type = IB_SRQT_XRC,
		.attr = { .max_wr = 15, .max_sge = 1 },
		.ext.cq = create_cq(&card_b, 15),
	};
	struct ib_xrcd *xrcd;

	xrcd = or_errno(ib_alloc_xrcd_user(card_b.context, NULL, NULL));
	CHECK_MADE(xrcd);
	defer(dealloc_xrcd, xrcd);
	init.ext.xrc.xrcd = xrcd;
	CHECK_REFUSED(caller_create_srq(&card_b, &init), EOPNOTSUPP);
}

const struct test_case consumer_cases[] = {
	CASE(polled_by_the_core),
	CASE(resized_while_polled),
	CASE(drain_qp),
	UD_CASE(drain_datagram_qp),
	CASE(drain_qp_on_srq),
	CASE(query_address_handle),
	CASE(empty_scatter_entry),
	CASE(opcode_of_another_transport),
	CASE(unknown_opcode),
	CASE(xrc_srq_refused),
	{}
};
