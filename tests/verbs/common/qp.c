// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queue pairs: their states, their attributes and their limits. */
#include "work.h"

/* From reset to any state that software can ask for. */
static void enter_state(struct end *end, enum ibv_qp_state state)
{
	bring_up(end, state < IBV_QPS_RTS ? state : IBV_QPS_RTS);
	if (state == IBV_QPS_SQD)
		drain_send_queue(end);
	if (state == IBV_QPS_ERR)
		modify(end, state, 0);
}

static bool is_legal(enum ibv_qp_state from, enum ibv_qp_state to)
{
	switch (to) {
	case IBV_QPS_INIT:
		return from == IBV_QPS_RESET || from == IBV_QPS_INIT;
	case IBV_QPS_RTR:
		return from == IBV_QPS_INIT;
	case IBV_QPS_RTS:
		return from >= IBV_QPS_RTR && from <= IBV_QPS_SQD;
	case IBV_QPS_SQD:
		return from == IBV_QPS_RTS || from == IBV_QPS_SQD;
	case IBV_QPS_ERR:
		return from != IBV_QPS_RESET;
	default:
		return to == IBV_QPS_RESET;
	}
}

static void try_transition(struct end *end, enum ibv_qp_state from,
			   enum ibv_qp_state to)
{
	bool legal = is_legal(from, to);
	int mask = to > from ? required_mask(end, to) : 0;

	note("from state %d to %d", from, to);
	enter_state(end, from);
	CHECK_EQ(try_modify(end, to, mask), legal ? 0 : EINVAL);
	CHECK_EQ(query_qp(end)->qp_state, legal ? to : from);
	modify(end, IBV_QPS_RESET, 0);
}

/* Only the card enters SQE: error.c has the way out of it. */
void try_every_transition(struct end *end)
{
	for (int from = IBV_QPS_RESET; from <= IBV_QPS_ERR; from++) {
		if (from == IBV_QPS_SQE)
			continue;
		for (int to = IBV_QPS_RESET; to <= IBV_QPS_ERR; to++)
			try_transition(end, from, to);
	}
	note("afterwards");
}

static void transitions(void)
{
	struct end *near = IDLE_PAIR();

	try_every_transition(near);
	ping(connect_pair(near));
}

static void missing_attributes(void)
{
	struct end *near = IDLE_PAIR();

	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		int mask = required_mask(near, state);

		for (int bit = 1; bit <= mask; bit <<= 1) {
			note("state %d without %#x", state, bit);
			if (mask & bit)
				CHECK_EQ(try_modify(near, state, mask & ~bit),
					 EINVAL);
		}
		advance(near, state);
	}
}

static void query_connected(void)
{
	struct end *near = IDLE_PAIR(.port = 2);
	struct ibv_qp_attr *attr = &near->attr;
	const struct ibv_qp_attr *got;

	attr->qp_access_flags = IBV_ACCESS_REMOTE_READ;
	attr->path_mtu = IBV_MTU_512;
	attr->max_rd_atomic = 8;
	attr->max_dest_rd_atomic = 2;
	attr->retry_cnt = 5;
	attr->rnr_retry = 3;
	attr->ah_attr.sl = 6;
	add_grh(&attr->ah_attr, port_gid(&card_b, 2));
	attr->ah_attr.grh.flow_label = 0xabcde;
	attr->ah_attr.grh.traffic_class = 0x5a;
	bring_up(near, IBV_QPS_RTS);

	got = query_qp(near);
	CHECK_EQ(got->qp_state, near->attr.qp_state);
	CHECK_EQ(got->port_num, near->attr.port_num);
	CHECK_EQ(got->pkey_index, near->attr.pkey_index);
	CHECK_EQ(got->qp_access_flags, near->attr.qp_access_flags);
	CHECK_EQ(got->path_mtu, near->attr.path_mtu);
	CHECK_EQ(got->dest_qp_num, near->attr.dest_qp_num);
	CHECK_EQ(got->rq_psn, near->attr.rq_psn);
	CHECK_EQ(got->sq_psn, near->attr.sq_psn);
	CHECK_EQ(got->max_rd_atomic, near->attr.max_rd_atomic);
	CHECK_EQ(got->max_dest_rd_atomic, near->attr.max_dest_rd_atomic);
	CHECK_EQ(got->min_rnr_timer, near->attr.min_rnr_timer);
	CHECK_EQ(got->timeout, near->attr.timeout);
	CHECK_EQ(got->retry_cnt, near->attr.retry_cnt);
	CHECK_EQ(got->rnr_retry, near->attr.rnr_retry);
	CHECK_EQ(got->ah_attr.sl, near->attr.ah_attr.sl);
	CHECK_EQ(got->ah_attr.port_num, near->attr.ah_attr.port_num);
	CHECK_EQ(got->ah_attr.grh.flow_label, near->attr.ah_attr.grh.flow_label);
	CHECK_EQ(got->ah_attr.grh.traffic_class, near->attr.ah_attr.grh.traffic_class);
	CHECK_EQ(got->ah_attr.grh.hop_limit, near->attr.ah_attr.grh.hop_limit);
	CHECK_EQ(PATH_DLID(&got->ah_attr), PATH_DLID(&attr->ah_attr));
	CHECK(!memcmp(&got->ah_attr.grh.dgid, &attr->ah_attr.grh.dgid,
		      sizeof(union ibv_gid)));
	CHECK_EQ(got->cap.max_recv_wr, near->cap.max_recv_wr);
	CHECK_EQ(got->cap.max_recv_sge, near->cap.max_recv_sge);
}

static void query_follows_traffic(void)
{
	struct end *near = PAIR(), *far = near->peer;
	u32 next_psn = (near->attr.sq_psn + 5) & 0xffffff;

	transfer(near, WORK(SEND, .local = { 0, 5 * 1024 }));
	CHECK_EQ(query_qp(near)->sq_psn, next_psn);
	CHECK_EQ(query_qp(far)->rq_psn, next_psn);
}

static void change_qkey(void)
{
	struct end *near = PAIR(), *far = near->peer;

	CHECK_EQ(query_qp(far)->qkey, QKEY);
	near->attr.qkey = 0x1234;
	far->attr.qkey = 0x1234;
	modify(far, IBV_QPS_RTS, IBV_QP_QKEY);
	CHECK_EQ(query_qp(far)->qkey, 0x1234);
	ping(near);
}

static void change_port_in_init(void)
{
	struct end *near = IDLE_PAIR(.port = 2);

	near->attr.port_num = 1;
	advance(near, IBV_QPS_INIT);
	near->attr.port_num = 2;
	modify(near, IBV_QPS_INIT, IBV_QP_PORT);
	advance(near, IBV_QPS_RTR);
	advance(near, IBV_QPS_RTS);
	bring_up(near->peer, IBV_QPS_RTS);
	CHECK_EQ(query_qp(near)->port_num, 2);
	ping(near);
}

static void established_event(void)
{
	struct end *near = IDLE_PAIR(), *far = near->peer;

	bring_up(far, IBV_QPS_RTR);
	bring_up(near, IBV_QPS_RTS);
	ping(near);
	ping(near);
	expect_only_events(IBV_EVENT_COMM_EST, far->qp, 1);
	expect_only_events(IBV_EVENT_COMM_EST, near->qp, 0);
}

static void drained_event(void)
{
	struct end *near = PAIR(), *far = near->peer;

	note("while a send waits for its receive");
	post_send(near, message(near, 1));
	settle();
	near->attr.en_sqd_async_notify = 1;
	modify(near, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY);
	expect_only_events(IBV_EVENT_SQ_DRAINED, near->qp, 0);
	CHECK(query_qp(near)->sq_draining);

	note("once it has one");
	post_message_recvs(far, 1, 2);
	expect_completion(near->send_cq, 1, IBV_WC_SUCCESS);
	await_events(IBV_EVENT_SQ_DRAINED, near->qp, 1);
	CHECK(!query_qp(near)->sq_draining);

	note("new work waits for RTS");
	post_send(near, message(near, 2));
	expect_no_completion(near->send_cq);
	modify(near, IBV_QPS_RTS, 0);
	expect_completion(near->send_cq, 2, IBV_WC_SUCCESS);
	expect_messages(far, 1, 2);
	verify(far->buffer);

	note("without asking for the event");
	drain_send_queue(near);
	expect_only_events(IBV_EVENT_SQ_DRAINED, near->qp, 1);
}

static void change_while_drained(void)
{
	struct end *near = PAIR();
	const struct ibv_qp_attr *got;

	drain_send_queue(near);
	near->attr.timeout = 19;
	near->attr.retry_cnt = 4;
	near->attr.rnr_retry = 2;
	near->attr.min_rnr_timer = 3;
	modify(near, IBV_QPS_SQD, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				  IBV_QP_RNR_RETRY | IBV_QP_MIN_RNR_TIMER);
	modify(near, IBV_QPS_RTS, 0);

	got = query_qp(near);
	CHECK_EQ(got->timeout, near->attr.timeout);
	CHECK_EQ(got->retry_cnt, near->attr.retry_cnt);
	CHECK_EQ(got->rnr_retry, near->attr.rnr_retry);
	CHECK_EQ(got->min_rnr_timer, near->attr.min_rnr_timer);
	ping(near);
}

/* Reset takes a QP's completions out of its CQs, and leaves its neighbour's. */
static void reset_discards_completions(void)
{
	struct ibv_cq *cq = create_cq(&card_b, 15);
	struct end *reset = PAIR(.recv_cq = cq), *kept = PAIR(.recv_cq = cq);

	for (u32 lap = 0; lap < 4; lap++) {
		note("lap %u", lap);
		post_message_recvs(reset->peer, 0, 8);
		post_message_recvs(kept->peer, 0, 5);
		for (u32 i = 0; i < 5; i++) {
			send_messages(reset, i, 1);
			send_messages(kept, i, 1);
			expect_message_bytes(reset->peer, i);
		}
		reconnect(reset);
		expect_messages(kept->peer, 0, 5);
		verify(kept->peer->buffer);
		ping(reset);
	}
}

static void reuse_after_error(void)
{
	struct end *near = PAIR();

	for (u32 round = 0; round < 3; round++) {
		/* Stop part of the way through the ring's second lap. */
		for (u32 i = 0; i < 70; i++)
			execute(near, WORK(RDMA_WRITE), IBV_WC_SUCCESS);
		post_send(near, WORK(SEND));
		modify(near, IBV_QPS_ERR, 0);
		reconnect(near);
		ping(near);
		ping(near->peer);
	}
}

static void full_send_queue(void)
{
	struct end *near = PAIR(.depth = 5);
	u32 room = near->cap.max_send_wr;
	struct work *chain = scratch((room + 1) * sizeof(*chain));
	int posted;

	for (u32 i = 0; i <= room; i++)
		chain[i] = WORK(RDMA_WRITE, .id = i);

	for (u32 lap = 0; lap < 3; lap++) {
		CHECK_EQ(try_post_chain(near, chain, room + 1, &posted), ENOMEM);
		CHECK_EQ(posted, room);
		expect_completions(near->send_cq, 0, room, IBV_WC_SUCCESS);
	}
}

static void full_receive_queue(void)
{
	struct end *near = PAIR(.depth = 5), *far = near->peer;
	u32 room = far->cap.max_recv_wr;

	for (u32 first = 0; first < 3 * room; first += room) {
		CHECK_EQ(fill_receive_queue(far, first), room);
		send_messages(near, first, room);
		expect_messages(far, first, room);
		verify(far->buffer);
	}
}

/* A chain is taken up to the request that does not fit. */
static void overfill_with_chain(struct ibv_srq *srq)
{
	struct end *near = PAIR(.depth = 5, .srq = srq), *far = near->peer;
	u32 room = srq ? query_srq(srq).max_wr : far->cap.max_recv_wr;
	struct ibv_recv_wr *chain = scratch((room + 2) * sizeof(*chain));
	bad_recv_wr_t *bad = NULL;

	for (u32 i = 0; i <= room; i++) {
		chain[i].wr_id = i;
		chain[i].next = &chain[i + 1];
	}
	CHECK(srq ? ibv_post_srq_recv(srq, chain, &bad) :
		    ibv_post_recv(far->qp, chain, &bad));
	CHECK(bad == &chain[room]);

	for (u32 i = 0; i < room; i++) {
		execute(near, WORK(SEND), IBV_WC_SUCCESS);
		expect_completion(far->recv_cq, i, IBV_WC_SUCCESS);
	}
	ping(near);
}

static void receive_chain(void)
{
	overfill_with_chain(NULL);
	overfill_with_chain(create_srq(&card_b, 7, 1));
}

/* libibverbs says ENOMEM where the kernel says EINVAL. */
static void too_many_entries(void)
{
	struct end *near = PAIR(.sges = 2);
	struct layout list = { 0, 100, MAX_SGES };

	CHECK(try_post_send(near, WORK(SEND, .local = list)) != 0);
	list.pieces = near->cap.max_recv_sge + 1;
	CHECK(try_post_recv(near, 0, list) != 0);
	ping(near);
	ping(near->peer);
}

static void refuse_caps(struct ibv_cq *cq, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr init = {
		.qp_type = this_case->type,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = cap,
	};

	note("%u and %u requests, %u and %u entries, %u inline",
	     cap.max_send_wr, cap.max_recv_wr, cap.max_send_sge,
	     cap.max_recv_sge, cap.max_inline_data);
	CHECK_REFUSED(caller_create_qp(&card_a, &init, false), EINVAL);
}

static void create_past_limits(void)
{
	u32 wr = card_a.limits.max_qp_wr + 1, sge = card_a.max_sge + 1;
	struct ibv_cq *cq = create_cq(&card_a, 1);

	refuse_caps(cq, (struct ibv_qp_cap){ wr, 1, 1, 1 });
	refuse_caps(cq, (struct ibv_qp_cap){ 1, wr, 1, 1 });
	refuse_caps(cq, (struct ibv_qp_cap){ 1, 1, sge, 1 });
	refuse_caps(cq, (struct ibv_qp_cap){ 1, 1, 1, sge });
	refuse_caps(cq, (struct ibv_qp_cap){ 1, 1, 1, 1, 1025 });
	refuse_caps(cq, (struct ibv_qp_cap){ ~0U, ~0U, 1, 1 });
	refuse_caps(cq, (struct ibv_qp_cap){ 1, 1, ~0U, ~0U });
}

/* The step to @state is refused for @reason; the attributes are then reset. */
static void refuse_step(struct end *near, enum ibv_qp_state state,
			const char *reason)
{
	note("%s", reason);
	CHECK_EQ(try_modify(near, state, required_mask(near, state)), EINVAL);
	introduce(near, near->peer, 1);
}

static void modify_past_limits(void)
{
	struct ibv_device_attr *limits = &card_a.limits;
	struct end *near = IDLE_PAIR();

	near->attr.port_num = 0;
	refuse_step(near, IBV_QPS_INIT, "port 0");
#ifndef __KERNEL__
	/* The RDMA core trusts a kernel caller, and indexes its ports with this. */
	near->attr.port_num = PORTS + 1;
	refuse_step(near, IBV_QPS_INIT, "a port too many");
#endif
	near->attr.pkey_index = limits->max_pkeys;
	refuse_step(near, IBV_QPS_INIT, "P_Key index");
	advance(near, IBV_QPS_INIT);
	near->attr.path_mtu = 0;
	refuse_step(near, IBV_QPS_RTR, "no MTU");
	near->attr.path_mtu = IBV_MTU_4096 + 1;
	refuse_step(near, IBV_QPS_RTR, "MTU too large");
	near->attr.max_dest_rd_atomic = limits->max_qp_rd_atom + 1;
	refuse_step(near, IBV_QPS_RTR, "responder depth");
	add_grh(&near->attr.ah_attr, port_gid(&card_b, 1));
	near->attr.ah_attr.grh.sgid_index = query_port(&card_a, 1).gid_tbl_len;
	refuse_step(near, IBV_QPS_RTR, "GID index");
	advance(near, IBV_QPS_RTR);
	near->attr.max_rd_atomic = limits->max_qp_init_rd_atom + 1;
	refuse_step(near, IBV_QPS_RTS, "initiator depth");
	advance(near, IBV_QPS_RTS);

	note("afterwards");
	bring_up(near->peer, IBV_QPS_RTS);
	ping(near);
}

/* Each of these has a narrow field in the context, next to another. */
static void values_too_wide(void)
{
	struct end *near = IDLE_PAIR();

	advance(near, IBV_QPS_INIT);
	near->attr.min_rnr_timer = 32;
	refuse_step(near, IBV_QPS_RTR, "RNR timer");
	near->attr.ah_attr.sl = 16;
	refuse_step(near, IBV_QPS_RTR, "service level");
	advance(near, IBV_QPS_RTR);
	near->attr.timeout = 32;
	refuse_step(near, IBV_QPS_RTS, "timeout");
	near->attr.retry_cnt = 8;
	refuse_step(near, IBV_QPS_RTS, "retries");
	near->attr.rnr_retry = 8;
	refuse_step(near, IBV_QPS_RTS, "RNR retries");
}

const struct test_case qp_cases[] = {
	CASE_OF(rc_transitions, transitions, RC, SEND),
	CASE_OF(uc_transitions, transitions, UC, SEND),
	CASE_OF(ud_transitions, transitions, UD, SEND),
	CASE(missing_attributes),
	CASE(query_connected),
	CASE(query_follows_traffic),
	UD_CASE(change_qkey),
	CASE_OF(rc_change_port_in_init, change_port_in_init, RC, SEND),
	CASE_OF(ud_change_port_in_init, change_port_in_init, UD, SEND),
	CASE(established_event),
	CASE(drained_event),
	CASE(change_while_drained),
	CASE(reset_discards_completions),
	CASE(reuse_after_error),
	CASE(full_send_queue),
	CASE(full_receive_queue),
	CASE(receive_chain),
	CASE(too_many_entries),
	CASE_OF(rc_create_past_limits, create_past_limits, RC, SEND),
	CASE_OF(ud_create_past_limits, create_past_limits, UD, SEND),
	CASE(modify_past_limits),
	CASE(values_too_wide),
	{}
};
