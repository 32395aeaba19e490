// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What becomes of the kernel's objects when card B is reset under them. */
#include <linux/pci.h>

#include "kernel.h"

#define MLID		0xc0fe
#define MULTICAST_QPN	0xffffff
#define GROUPS		3

static int reset_status;

static void reset_work(struct work_struct *work)
{
	WRITE_ONCE(reset_status, pci_reset_function(to_pci_dev(card_b.context->dma_device)));
}

static DECLARE_WORK(resetting, reset_work);

static int finish_reset(void *work)
{
	flush_work(work);
	return -reset_status;
}

static void begin_reset(void)
{
	reset_status = -EINPROGRESS;
	queue_work(system_long_wq, &resetting);
	defer(finish_reset, &resetting);
}

static bool is_active(struct card *card, u8 port)
{
	struct ib_port_attr attr;

	CHECK_OK(ib_query_port(card->context, port, &attr));
	return attr.state == IB_PORT_ACTIVE;
}

static void end_reset(void)
{
	release(&resetting);
	for (u8 port = 1; port <= PORTS; port++)
		AWAIT(is_active(&card_a, port) && is_active(&card_b, port),
		      "port %u stays inactive", port);
}

static void reset(void)
{
	begin_reset();
	end_reset();
}

static void pass_messages(struct end *from, u32 first, u32 count)
{
	post_message_recvs(from->peer, first, count);
	send_messages(from, first, count);
	expect_messages(from->peer, first, count);
}

/* The posted receives wrap around their ring, and three wait to be polled. */
static void datagram_qp_keeps_its_receives(void)
{
	struct end *near = PAIR(), *far = near->peer;

	pass_messages(near, 0, 11);
	pass_messages(far, 100, 5);
	post_message_recvs(far, 11, 13);
	send_messages(near, 11, 3);
	settle();

	reset();
	CHECK_EQ(query_qp(far)->qp_state, IBV_QPS_RTS);
	CHECK_EQ(query_qp(far)->qkey, QKEY);
	send_messages(near, 14, 10);
	expect_messages(far, 11, 13);
	expect_no_completion(far->recv_cq);
	verify(far->buffer);

	pass_messages(far, 105, 16);
	CHECK_EQ(fill_receive_queue(far, 24), far->cap.max_recv_wr);
	expect_only_events(IB_EVENT_QP_FATAL, far->qp, 0);
}

static void datagram_qps_keep_their_states(void)
{
	struct end *ends[IBV_QPS_SQD + 1], *failed = PAIR()->peer;

	for (int state = IBV_QPS_RESET; state <= IBV_QPS_SQD; state++) {
		ends[state] = IDLE_PAIR(.port = 2)->peer;
		bring_up(ends[state], min(state, IBV_QPS_RTS));
	}
	drain_send_queue(ends[IBV_QPS_SQD]);
	modify(failed, IBV_QPS_ERR, 0);

	reset();
	CHECK_EQ(query_qp(failed)->qp_state, IBV_QPS_ERR);
	for (int state = IBV_QPS_RESET; state <= IBV_QPS_SQD; state++) {
		CHECK_EQ(query_qp(ends[state])->qp_state, state);
		for (int next = state + 1; next <= IBV_QPS_RTS; next++)
			advance(ends[state], next);
		if (state == IBV_QPS_SQD)
			modify(ends[state], IBV_QPS_RTS, 0);
		bring_up(ends[state]->peer, IBV_QPS_RTS);
		ping(ends[state]);
		ping(ends[state]->peer);
	}
}

static void armed_cq_stays_armed(void)
{
	struct end *near = PAIR(), *far = near->peer;

	/* The card's sequence of events starts over, and the driver's must too. */
	for (int event = 1; event <= 2; event++) {
		CHECK_OK(ibv_req_notify_cq(far->recv_cq, false));
		ping(near);
		await_events(EVENT_COMPLETION, far->recv_cq, event);
	}
	CHECK_OK(ibv_req_notify_cq(far->recv_cq, false));

	reset();
	expect_only_events(EVENT_COMPLETION, far->recv_cq, 2);
	for (int event = 3; event <= 7; event++) {
		ping(near);
		ping(near);
		expect_only_events(EVENT_COMPLETION, far->recv_cq, event);
		CHECK_OK(ibv_req_notify_cq(far->recv_cq, false));
	}
}

/* Each send completes once and in order, though several are left unpolled. */
static void posting_works_throughout(void)
{
	struct end *near = PAIR(), *far = near->peer;
	u32 posted = 0, completed = 0, flushed = 0, receives = 0;

	begin_reset();
	while (READ_ONCE(reset_status) == -EINPROGRESS || completed < posted) {
		bool busy = READ_ONCE(reset_status) == -EINPROGRESS;
		struct ib_wc wc;

		if (busy && receives < far->cap.max_recv_wr && !(posted % 8))
			post_message_recvs(far, receives++, 1);
		if (busy)
			post_send(far, message(far, posted++));
		caller_sleep_us(2000);
		if (busy && posted - completed < 8)
			continue;

		wc = next_completion(far->send_cq);
		CHECK_EQ(wc.wr_id, completed++);
		CHECK(wc.status == IB_WC_SUCCESS || wc.status == IB_WC_WR_FLUSH_ERR);
		flushed += wc.status == IB_WC_WR_FLUSH_ERR;
	}
	end_reset();

	CHECK(flushed);
	expect_no_completion(far->send_cq);
	send_messages(near, 0, receives);
	expect_messages(far, 0, receives);
	ping(far);
}

static void connection_fails_and_is_made_again(void)
{
	struct end *near = PAIR(), *far = near->peer;

	post_message_recvs(far, 0, 5);
	send_messages(near, 0, 2);
	/* With no receive for it, this send is still outstanding at the reset. */
	post_send(far, message(far, 50));
	CHECK_OK(ibv_req_notify_cq(far->send_cq, false));
	modify(near, IBV_QPS_RESET, 0);

	reset();
	expect_only_events(IB_EVENT_QP_FATAL, far->qp, 1);
	expect_only_events(EVENT_COMPLETION, far->send_cq, 1);
	expect_completion(far->send_cq, 50, IBV_WC_WR_FLUSH_ERR);
	expect_messages(far, 0, 2);
	expect_completions(far->recv_cq, 2, 3, IBV_WC_WR_FLUSH_ERR);
	CHECK_EQ(query_qp(far)->qp_state, IBV_QPS_ERR);

	CHECK_OK(ibv_req_notify_cq(far->send_cq, false));
	execute(far, WORK(SEND, .id = 51), IBV_WC_WR_FLUSH_ERR);
	expect_only_events(EVENT_COMPLETION, far->send_cq, 2);

	/* This goes through the DMA region's old key. */
	reconnect(near);
	transfer(near, WORK(RDMA_WRITE, .local = { 1, 3000 }));
	ping(far);
}

static void reset_qp_takes_its_saved_completions_along(void)
{
	struct ib_cq *shared = create_cq(&card_b, 64);
	struct end *gone = PAIR(.recv_cq = shared), *kept = PAIR(.recv_cq = shared);

	post_message_recvs(gone->peer, 0, 4);
	post_message_recvs(kept->peer, 10, 2);
	send_messages(gone, 0, 1);
	send_messages(kept, 10, 2);
	send_messages(gone, 1, 1);

	reset();
	release(gone->peer->qp);
	expect_messages(kept->peer, 10, 2);
	expect_no_completion(shared);
}

static void srq_keeps_its_receives_and_its_limit(void)
{
	struct ib_srq *srq = create_srq(&card_b, 15, 1);
	struct end *near = PAIR(.srq = srq), *far = near->peer;
	struct ib_srq_attr limit = { .srq_limit = 3 };
	unsigned long arrived = 0;

	pass_messages(near, 100, 11);
	post_message_recvs(far, 0, 10);
	send_messages(near, 0, 2);
	CHECK_OK(ibv_modify_srq(srq, &limit, IB_SRQ_LIMIT));

	reset();
	expect_only_events(IB_EVENT_QP_LAST_WQE_REACHED, far->qp, 1);
	modify(far, IBV_QPS_ERR, 0);
	expect_only_events(IB_EVENT_QP_LAST_WQE_REACHED, far->qp, 1);
	expect_messages(far, 0, 2);
	CHECK_EQ(query_srq(srq).srq_limit, 3);

	reconnect(near);
	send_messages(near, 2, 8);
	for (int i = 0; i < 8; i++) {
		struct ib_wc wc = next_completion(far->recv_cq);

		CHECK_EQ(wc.status, IB_WC_SUCCESS);
		arrived |= BIT(wc.wr_id);
	}
	CHECK_EQ(arrived, GENMASK(9, 2));
	expect_only_events(IB_EVENT_SRQ_LIMIT_REACHED, srq, 1);

	CHECK_EQ(fill_receive_queue(far, 20), query_srq(srq).max_wr);
	send_messages(near, 20, 15);
	expect_messages(far, 20, 15);
}

static union ib_gid group_gid(u8 group)
{
	return (union ib_gid){ .raw = { 0xff, 0x12, 0x7e, 0x57, [15] = group } };
}

static int leave_groups(void *member)
{
	struct ib_qp **qp = member;
	int err = 0;

	for (u8 group = 0; group < GROUPS; group++) {
		union ib_gid gid = group_gid(group);

		err = ibv_detach_mcast(*qp, &gid, MLID) ?: err;
	}
	return err;
}

static void groups_keep_their_members(void)
{
	struct end *near = PAIR(), *far = near->peer;

	for (u8 group = 0; group < GROUPS; group++) {
		union ib_gid gid = group_gid(group);

		CHECK_OK(ibv_attach_mcast(far->qp, &gid, MLID));
	}
	defer(leave_groups, &far->qp);

	reset();
	near->attr.dest_qp_num = MULTICAST_QPN;
	for (u8 group = 0; group < GROUPS; group++) {
		struct rdma_ah_attr path = caller_path(1, MLID);

		add_grh(&path, group_gid(group));
		near->ah = create_ah(&card_a, &path);
		pass_messages(near, group, 1);
	}
}

DESTRUCTOR(mr, -ib_dereg_mr)

static void register_buffer(struct end *end, struct ib_mr *mr)
{
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct scatterlist piece;

	sg_init_table(&piece, 1);
	sg_dma_address(&piece) = end->buffer->addr;
	sg_dma_len(&piece) = end->buffer->size;
	CHECK_EQ(ib_map_mr_sg(mr, &piece, 1, NULL, PAGE_SIZE), 1);
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	reg.key = mr->rkey;
	end->buffer->rkey = reg.key;
	CHECK_EQ(execute_wr(end, &reg.wr).status, IB_WC_SUCCESS);
}

static void fast_region_comes_back_free(void)
{
	struct ib_mr *mr = or_errno(ib_alloc_mr(card_b.pd, IB_MR_TYPE_MEM_REG, 8));
	struct work write = WORK(RDMA_WRITE, .local = { 1, 9000 });
	struct end *near = PAIR();

	CHECK_MADE(mr);
	defer(destroy_mr, mr);
	register_buffer(near->peer, mr);
	transfer(near, write);

	reset();
	reconnect(near);
	expect_denied(near, write);
	reconnect(near);
	register_buffer(near->peer, mr);
	transfer(near, write);
}

const struct test_case restart_cases[] = {
	UD_CASE(datagram_qp_keeps_its_receives),
	UD_CASE(datagram_qps_keep_their_states),
	UD_CASE(armed_cq_stays_armed),
	UD_CASE(posting_works_throughout),
	UD_CASE(groups_keep_their_members),
	CASE(connection_fails_and_is_made_again),
	CASE(reset_qp_takes_its_saved_completions_along),
	CASE(srq_keeps_its_receives_and_its_limit),
	CASE(fast_region_comes_back_free),
	{}
};
