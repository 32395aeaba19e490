// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The sizes that a card advertises: each works when filled, and no more fits. */
#include "work.h"

/* Room for a GRH, and for a message in the most pieces with their gaps. */
#define SLOT_BYTES	256
#define MESSAGE_BYTES	70

static struct layout outgoing(u32 number, u32 pieces)
{
	return LAYOUT(number * SLOT_BYTES, MESSAGE_BYTES, pieces);
}

static u32 grh_bytes(void)
{
	return this_case->type == IBV_QPT_UD ? GRH_BYTES : 0;
}

static struct layout incoming(u32 number, u32 pieces)
{
	return LAYOUT(number * SLOT_BYTES, grh_bytes() + MESSAGE_BYTES, pieces);
}

static struct work send_of(u32 number, u32 pieces)
{
	return WORK(SEND, .id = number, .local = outgoing(number, pieces));
}

/* A queue's slots come back only when it is polled, so both end up full. */
static void fill_and_drain(struct end *near, u32 count, u32 pieces)
{
	struct end *far = near->peer;
	u32 granted = far->srq ? query_srq(far->srq).max_wr : far->cap.max_recv_wr;

	for (u32 i = 0; i < count; i++)
		post_recv(far, i, incoming(i, pieces));
	CHECK(count + fill_receive_queue(far, count) <= granted);
	for (u32 i = 0; i < count; i++) {
		if (i && i % near->cap.max_send_wr == 0)
			expect_completions(near->send_cq, 0, i, IBV_WC_SUCCESS);
		post_send(near, send_of(i, pieces));
	}
	if (count == near->cap.max_send_wr)
		CHECK_EQ(try_post_send(near, send_of(0, 1)), ENOMEM);

	expect_completions(far->recv_cq, 0, count, IBV_WC_SUCCESS);
	for (u32 i = 0; i < count; i++)
		expect_copy(far->buffer, incoming(i, pieces), grh_bytes(),
			    near->buffer, outgoing(i, pieces));
	verify(far->buffer);
}

static void one_entry_more(void)
{
	struct end *near = PAIR(.sges = card_a.max_sge);

	CHECK(try_post_send(near, send_of(0, near->cap.max_send_sge + 1)) != 0);
	CHECK(try_post_recv(near, 0, incoming(0, near->cap.max_recv_sge + 1)) != 0);
}

static struct end *fill_qp(u32 depth, u32 sges)
{
	struct end *near = PAIR(.depth = depth, .sges = sges,
				.bytes = depth * SLOT_BYTES);

	fill_and_drain(near, depth, sges);
	return near;
}

static void widest(void)
{
	fill_qp(16, card_a.max_sge);
}

static void fill_deepest_qp(u32 sges)
{
	u32 depth = card_a.limits.max_qp_wr;
	struct end *near = fill_qp(depth, sges);

	/* A driver may grant more than it advertises, but then takes no more. */
	for (u32 i = depth; i < near->cap.max_send_wr; i++)
		post_send(near, send_of(0, 1));
	CHECK_EQ(try_post_send(near, send_of(0, 1)), ENOMEM);
}

static void deepest(void)
{
	fill_deepest_qp(1);
}

static void deepest_and_widest(void)
{
	fill_deepest_qp(card_a.max_sge);
}

static struct ibv_srq *create_largest_srq(void)
{
	return create_srq(&card_b, card_b.limits.max_srq_wr,
			  card_b.limits.max_srq_sge);
}

static void deepest_and_widest_srq(void)
{
	u32 depth = card_b.limits.max_srq_wr, sges = card_b.limits.max_srq_sge;

	fill_and_drain(PAIR(.depth = card_a.limits.max_qp_wr, .sges = sges,
			    .bytes = depth * SLOT_BYTES,
			    .srq = create_largest_srq()), depth, sges);
}

static void longest_read_list(void)
{
	struct end *near = PAIR(.sges = card_a.max_sge);
	struct work read = WORK(RDMA_READ,
				.local = { 1, 5000, card_a.limits.max_sge_rd });

	transfer(near, read);
	read.local.pieces++;
	if (!try_post_send(near, read))
		CHECK(next_completion(near->send_cq).status != IBV_WC_SUCCESS);
	verify(near->buffer);
}

/* An initiator may be deeper than any responder, but must then hold back. */
static void most_reads_in_flight(void)
{
	u32 reads = card_b.limits.max_qp_rd_atom;
	struct end *near = IDLE_PAIR(.depth = reads), *far = near->peer;
	struct work *chain = scratch(reads * sizeof(*chain));
	int posted;

	near->attr.max_rd_atomic = card_a.limits.max_qp_init_rd_atom;
	far->attr.max_dest_rd_atomic = reads;
	connect_pair(near);
	CHECK_EQ(query_qp(near)->max_rd_atomic, near->attr.max_rd_atomic);
	CHECK_EQ(query_qp(far)->max_dest_rd_atomic, reads);

	for (u32 i = 0; i < reads; i++) {
		struct layout part = outgoing(i, 1);

		chain[i] = WORK(RDMA_READ, .id = i, .local = part, .remote = part);
		expect_copy(near->buffer, part, 0, far->buffer, part);
	}
	CHECK_OK(try_post_chain(near, chain, reads, &posted));
	expect_completions(near->send_cq, 0, reads, IBV_WC_SUCCESS);
	verify(near->buffer);
}

static void last_pkey_index(void)
{
	struct end *near = IDLE_PAIR();

	near->attr.pkey_index = card_a.limits.max_pkeys - 1;
	advance(near, IBV_QPS_INIT);
	CHECK_EQ(query_qp(near)->pkey_index, near->attr.pkey_index);
}

static void largest_queues(void)
{
	struct end *near = PAIR(.depth = card_a.limits.max_qp_wr,
				.sges = card_a.max_sge,
				.srq = create_largest_srq(),
				.recv_cq = create_cq(&card_b, card_b.limits.max_cqe));

	ping(near);
	ping(near->peer);
}

/* The cheapest completions are those of flushed receives. */
static void deepest_cq(void)
{
	u32 entries = card_b.limits.max_cqe, each = card_b.limits.max_qp_wr;
	struct spec spec = {
		.depth = each,
		.buffer = create_buffer(&card_b, 1),
		.send_cq = create_cq(&card_b, 1),
		.recv_cq = create_cq(&card_b, entries),
	};

	for (u32 first = 0; first < entries; first += each) {
		struct end *end = create_end(&card_b, spec);

		introduce(end, end, 1);
		advance(end, IBV_QPS_INIT);
		for (u32 id = first; id < first + each && id < entries; id++)
			post_recv(end, id, LAYOUT());
		modify(end, IBV_QPS_ERR, 0);
		settle();
	}
	expect_only_events(IBV_EVENT_CQ_ERR, spec.recv_cq, 0);
	expect_completions(spec.recv_cq, 0, entries, IBV_WC_WR_FLUSH_ERR);
}

const struct test_case limit_cases[] = {
	CASE_OF(rc_widest, widest, RC, SEND),
	CASE_OF(uc_widest, widest, UC, SEND),
	CASE_OF(ud_widest, widest, UD, SEND),
	CASE_OF(rc_one_entry_more, one_entry_more, RC, SEND),
	CASE_OF(uc_one_entry_more, one_entry_more, UC, SEND),
	CASE_OF(ud_one_entry_more, one_entry_more, UD, SEND),
	CASE_OF(rc_deepest, deepest, RC, SEND),
	CASE_OF(uc_deepest, deepest, UC, SEND),
	CASE_OF(ud_deepest, deepest, UD, SEND),
	CASE_OF(rc_deepest_and_widest, deepest_and_widest, RC, SEND),
	CASE_OF(uc_deepest_and_widest, deepest_and_widest, UC, SEND),
	CASE_OF(ud_deepest_and_widest, deepest_and_widest, UD, SEND),
	CASE(deepest_and_widest_srq),
	CASE(longest_read_list),
	CASE(most_reads_in_flight),
	CASE(last_pkey_index),
	CASE(largest_queues),
	CASE(deepest_cq),
	{}
};
