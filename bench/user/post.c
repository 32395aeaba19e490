// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting, with every CQ unarmed. Each request has bytes of its own, which must arrive. */
#include "meter.h"

#define PLACE_BYTES	128
#define REQUESTS	((1 + SAMPLES) * BATCH)

static int post_sends(void)
{
	static struct ibv_send_wr *bad;

	return ibv_post_send(subject.qp, subject.sends, &bad);
}

static int write_by_calls(void)
{
	struct ibv_qp_ex *qp = (struct ibv_qp_ex *)subject.qp;
	const struct ibv_send_wr *wr = subject.sends;

	ibv_wr_start(qp);
	qp->wr_id = wr->wr_id;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	ibv_wr_set_sge(qp, subject.sges->lkey, subject.sges->addr, subject.sges->length);
	return ibv_wr_complete(qp);
}

static int post_receive(void)
{
	static struct ibv_recv_wr *bad;

	return ibv_post_recv(subject.qp, &subject.receive, &bad);
}

static int post_shared_receive(void)
{
	static struct ibv_recv_wr *bad;

	return ibv_post_srq_recv(subject.srq, &subject.receive, &bad);
}

static struct layout place(u32 number, u32 extra)
{
	return LAYOUT(number * PLACE_BYTES, MESSAGE_BYTES + extra);
}

static void expect_success(struct ibv_cq *cq, u64 id)
{
	struct ibv_wc wc = next_completion(cq);

	CHECK_EQ(wc.status, IBV_WC_SUCCESS);
	CHECK(wc.wr_id == id || floor_is_wanted());
}

/* Only the last of a chain is signalled. */
static void prepare_chain(struct end *from, u32 first, u32 length, u32 flags)
{
	u32 grh = from->ah ? GRH_BYTES : 0;

	for (u32 i = 0; i < length; i++) {
		struct work work = CASE_WORK(.local = place(first + i, 0),
					     .remote = place(first + i, grh));
		bool last = i == length - 1;
		union any_send_wr wr = { {
			.wr_id = first + i,
			.next = last ? NULL : &subject.sends[i + 1],
			.opcode = work.opcode,
			.send_flags = flags | (last ? IBV_SEND_SIGNALED : 0),
			.sg_list = &subject.sges[i],
			.num_sge = 1,
		} };

		layout_sges(from->buffer, work.local, wr.base.sg_list);
		caller_address_work(&wr, from, &work);
		subject.sends[i] = wr.base;

		if (work.opcode == IBV_WR_SEND)
			post_recv(from->peer, first + i, work.remote);
	}
}

static void check_bytes(struct end *from, u32 requests)
{
	struct buffer *own = from->buffer, *other = from->peer->buffer;
	u32 grh = from->ah ? GRH_BYTES : 0;

	for (u32 i = 0; i < requests; i++) {
		if (this_case->opcode == IBV_WR_RDMA_READ)
			expect_copy(own, place(i, 0), 0, other, place(i, 0));
		else
			expect_copy(other, place(i, grh), grh, own, place(i, 0));
	}
	verify(own);
	verify(other);
}

static void post_chains(int (*operation)(void), u32 length, u32 flags)
{
	struct end *from = PAIR(.depth = REQUESTS, .bytes = REQUESTS * PLACE_BYTES,
				.inline_bytes = flags & IBV_SEND_INLINE ? MESSAGE_BYTES : 0)->peer;

	subject.qp = from->qp;
	prepare_chain(from, 0, length, flags);
	CHECK_OK(operation());
	if (floor_is_wanted())
		operation = floor_of_send();

	meter_start();
	for (u32 i = 1; i <= SAMPLES; i++) {
		prepare_chain(from, i * length, length, flags);
		CHECK_OK(measure(operation));
	}
	meter_stop();

	for (u32 i = 1; i <= 1 + SAMPLES; i++)
		expect_success(from->send_cq, i * length - 1);
	if (this_case->opcode == IBV_WR_SEND)
		expect_completions(from->peer->recv_cq, 0, (1 + SAMPLES) * length, IBV_WC_SUCCESS);
	check_bytes(from, (1 + SAMPLES) * length);
}

static void post_one(void)
{
	post_chains(post_sends, 1, 0);
}

static void post_inline(void)
{
	post_chains(post_sends, 1, IBV_SEND_INLINE);
}

static void chain(void)
{
	post_chains(post_sends, BATCH, 0);
}

static void by_calls(void)
{
	set_extended_qps();
	post_chains(write_by_calls, 1, 0);
}

static void prepare_receive(struct end *to, u32 number)
{
	subject.receive = (struct ibv_recv_wr){ number, NULL, subject.sges, 1 };
	layout_sges(to->buffer, place(number, 0), subject.sges);
}

static void post_receives(struct ibv_srq *srq)
{
	int (*operation)(void) = srq ? post_shared_receive : post_receive;
	struct end *from = PAIR(.srq = srq), *to = from->peer;

	subject.qp = to->qp;
	subject.srq = srq;
	prepare_receive(to, 0);
	CHECK_OK(operation());
	if (floor_is_wanted())
		operation = floor_of_receive();

	meter_start();
	for (u32 i = 1; i <= SAMPLES; i++) {
		prepare_receive(to, i);
		CHECK_OK(measure(operation));
	}
	meter_stop();

	for (u32 i = 0; i <= SAMPLES; i++) {
		execute(from, WORK(SEND, .local = place(i, 0)), IBV_WC_SUCCESS);
		expect_success(to->recv_cq, i);
		expect_copy(to->buffer, place(i, 0), 0, from->buffer, place(i, 0));
	}
	verify(to->buffer);
}

static void receive(void)
{
	post_receives(NULL);
}

static void srq(void)
{
	post_receives(create_srq(&card_b, 1 + SAMPLES, 1));
}

const struct test_case post_cases[] = {
	CASE_OF(write, post_one, RC, RDMA_WRITE),
	CASE_OF(read, post_one, RC, RDMA_READ),
	CASE_OF(inline, post_inline, RC, SEND),
	CASE_OF(ud, post_one, UD, SEND),
	CASE(chain),
	CASE_OF(calls, by_calls, RC, RDMA_WRITE),
	CASE(receive),
	CASE(srq),
	{}
};
