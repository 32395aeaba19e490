// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Work that cannot succeed: the status, the event, and no byte out of place. */
#include "work.h"

/* Alters a key's tag and keeps its index. */
#define WRONG_TAG 0x55

/* The first request fails with @status, and takes the one behind with it. */
static void expect_failure(struct end *near, struct work work,
			   enum ibv_wc_status status)
{
	struct work chain[] = { work, WORK(SEND, .id = 2, .unsignalled = true) };
	int posted;

	chain[0].id = 1;
	chain[0].unsignalled = true;
	CHECK_OK(try_post_chain(near, chain, ARRAY_SIZE(chain), &posted));
	expect_completion(near->send_cq, 1, status);
	expect_completion(near->send_cq, 2, IBV_WC_WR_FLUSH_ERR);
	await_state(near, near->qp->qp_type == IBV_QPT_RC ? IBV_QPS_ERR :
							    IBV_QPS_SQE);
	verify(near->buffer);
	verify(near->peer->buffer);
}

static void bad_local_key(void)
{
	struct end *near = PAIR();

	post_recv(near->peer, 1, LAYOUT(0, 200));
	near->buffer->lkey ^= WRONG_TAG;
	expect_failure(near, CASE_WORK(.local = { 0, 100 }),
		       IBV_WC_LOC_PROT_ERR);
}

static void bad_remote_key(void)
{
	struct end *near = PAIR(), *far = near->peer;

	far->buffer->rkey ^= WRONG_TAG;
	expect_failure(near, CASE_WORK(.local = { 0, 8 }),
		       IBV_WC_REM_ACCESS_ERR);
	expect_only_events(IBV_EVENT_QP_ACCESS_ERR, far->qp, 1);
	await_state(far, IBV_QPS_ERR);
}

static void bad_receive_key(void)
{
	struct end *near = PAIR(), *far = near->peer;

	far->buffer->lkey ^= WRONG_TAG;
	post_recv(far, 7, LAYOUT(0, 200));
	expect_failure(near, WORK(SEND, .local = { 0, 100 }),
		       IBV_WC_REM_OP_ERR);
	expect_completion(far->recv_cq, 7, IBV_WC_LOC_PROT_ERR);
}

static void forbidden_by_qp(void)
{
	struct end *near = PAIR(), *far = near->peer;
	enum ibv_wc_status status;

	far->attr.qp_access_flags &=
		this_case->opcode == IBV_WR_RDMA_READ ? ~IBV_ACCESS_REMOTE_READ :
		this_case->opcode == IBV_WR_RDMA_WRITE ?
			~IBV_ACCESS_REMOTE_WRITE : ~IBV_ACCESS_REMOTE_ATOMIC;
	modify(far, IBV_QPS_RTS, IBV_QP_ACCESS_FLAGS);

	/* Adapters differ in which of the two NAKs they send. */
	post_send(near, CASE_WORK(.local = { 0, 8 }, .compare_add = 1));
	status = next_completion(near->send_cq).status;
	REQUIRE(status == IBV_WC_REM_INV_REQ_ERR ||
		status == IBV_WC_REM_ACCESS_ERR, "%s", ibv_wc_status_str(status));
	verify(near->buffer);
	verify(far->buffer);
}

static void misaligned_atomic(void)
{
	struct end *near = PAIR(), *far = near->peer;

	expect_failure(near, WORK(ATOMIC_FETCH_AND_ADD, .local = { 0, 8 },
				  .remote.offset = 4, .compare_add = 1),
		       IBV_WC_REM_INV_REQ_ERR);
	expect_only_events(IBV_EVENT_QP_REQ_ERR, far->qp, 1);
}

static void short_receive(void)
{
	struct end *near = PAIR(), *far = near->peer;
	struct layout room = { 64, 99 };

	post_recv(far, 7, room);
	execute(near, WORK(SEND, .local = { 0, 100 }),
		this_case->type == IBV_QPT_RC ? IBV_WC_REM_INV_REQ_ERR :
						IBV_WC_SUCCESS);
	expect_completion(far->recv_cq, 7, IBV_WC_LOC_LEN_ERR);
	expect_anything(far->buffer, room);
	verify(far->buffer);
}

static void late_receive(void)
{
	struct end *near = PAIR(), *far = near->peer;

	post_send(near, message(near, 1));
	expect_no_completion(near->send_cq);
	post_message_recvs(far, 1, 1);
	expect_completion(near->send_cq, 1, IBV_WC_SUCCESS);
	expect_messages(far, 1, 1);
	verify(far->buffer);
}

static void no_receive(void)
{
	struct end *near = IDLE_PAIR();

	near->attr.rnr_retry = 2;
	expect_failure(connect_pair(near), WORK(SEND),
		       IBV_WC_RNR_RETRY_EXC_ERR);
}

static void no_peer(void)
{
	struct end *near = IDLE_PAIR();

	near->attr.timeout = 10;
	near->attr.retry_cnt = 1;
	bring_up(near, IBV_QPS_RTS);
	expect_failure(near, WORK(SEND), IBV_WC_RETRY_EXC_ERR);
}

/* Unreliable transports drop the message, and carry on. */
static void dropped_without_receive(void)
{
	struct end *near = PAIR();

	send_messages(near, 50, 1);
	expect_no_completion(near->peer->recv_cq);
	ping(near);
}

static void wrong_qkey(void)
{
	struct end *near = PAIR(), *far = near->peer;

	post_message_recvs(far, 1, 1);
	near->attr.qkey = QKEY + 1;
	send_messages(near, 50, 1);
	near->attr.qkey = QKEY;
	send_messages(near, 1, 1);
	expect_messages(far, 1, 1);
	verify(far->buffer);
}

/* A send error stops only the send queue of an unreliable QP. */
static void send_queue_error(void)
{
	struct end *near = PAIR();

	near->buffer->lkey ^= WRONG_TAG;
	expect_failure(near, WORK(SEND, .local = { 0, 100 }),
		       IBV_WC_LOC_PROT_ERR);
	near->buffer->lkey ^= WRONG_TAG;
	ping(near->peer);
	modify(near, IBV_QPS_RTS, 0);
	ping(near);
}

static void oversized_datagram(void)
{
	expect_failure(PAIR(), WORK(SEND, .local = { 0, 4097 }),
		       IBV_WC_LOC_LEN_ERR);
}

/* Work in the queues is flushed in order, and so is work posted later. */
static void flush(void)
{
	struct end *near = PAIR();

	post_message_recvs(near, 10, 5);
	for (u32 id = 0; id < 5; id++)
		post_send(near, WORK(SEND, .id = id, .unsignalled = id % 2));
	modify(near, IBV_QPS_ERR, 0);
	expect_completions(near->send_cq, 0, 5, IBV_WC_WR_FLUSH_ERR);
	expect_completions(near->recv_cq, 10, 5, IBV_WC_WR_FLUSH_ERR);

	execute(near, WORK(SEND, .id = 5), IBV_WC_WR_FLUSH_ERR);
	post_message_recvs(near, 15, 1);
	expect_completion(near->recv_cq, 15, IBV_WC_WR_FLUSH_ERR);
}

const struct test_case error_cases[] = {
	CASE_OF(bad_local_key_send, bad_local_key, RC, SEND),
	CASE_OF(bad_local_key_read, bad_local_key, RC, RDMA_READ),
	CASE_OF(bad_remote_key_write, bad_remote_key, RC, RDMA_WRITE),
	CASE_OF(bad_remote_key_read, bad_remote_key, RC, RDMA_READ),
	CASE_OF(bad_remote_key_atomic, bad_remote_key, RC, ATOMIC_CMP_AND_SWP),
	CASE(bad_receive_key),
	CASE_OF(forbidden_write, forbidden_by_qp, RC, RDMA_WRITE),
	CASE_OF(forbidden_read, forbidden_by_qp, RC, RDMA_READ),
	CASE_OF(forbidden_atomic, forbidden_by_qp, RC, ATOMIC_FETCH_AND_ADD),
	CASE(misaligned_atomic),
	CASE_OF(rc_short_receive, short_receive, RC, SEND),
	CASE_OF(ud_short_receive, short_receive, UD, SEND),
	CASE(late_receive),
	CASE(no_receive),
	CASE(no_peer),
	CASE_OF(uc_no_receive, dropped_without_receive, UC, SEND),
	CASE_OF(ud_no_receive, dropped_without_receive, UD, SEND),
	UD_CASE(wrong_qkey),
	CASE_OF(uc_send_queue_error, send_queue_error, UC, SEND),
	CASE_OF(ud_send_queue_error, send_queue_error, UD, SEND),
	UD_CASE(oversized_datagram),
	CASE(flush),
	{}
};
