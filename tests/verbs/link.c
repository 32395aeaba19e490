// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Traffic that tests/system/test_cables.py repeats on a cable that loses packets. */
#include "user.h"

#define MESSAGES	32
#define SLOT		8192
#define SHORT_TIMEOUT	14

static struct end *impatient_pair(void)
{
	struct end *near = IDLE_PAIR(.depth = MESSAGES, .bytes = MESSAGES * SLOT);

	near->attr.timeout = SHORT_TIMEOUT;
	return connect_pair(near);
}

/* From one packet to eight. */
static struct layout place_of(u32 number)
{
	return LAYOUT(.offset = number * SLOT, .length = 1 + number * 251);
}

/* All are posted at once, so that a retransmission spans several messages. */
static void stream(void)
{
	struct end *near = impatient_pair(), *far = near->peer;
	bool reading = this_case->opcode == IBV_WR_RDMA_READ;
	bool sending = this_case->opcode == IBV_WR_SEND;
	struct buffer *source = reading ? far->buffer : near->buffer;
	struct buffer *target = reading ? near->buffer : far->buffer;

	for (u32 i = 0; i < MESSAGES; i++) {
		scramble(source, place_of(i));
		expect_copy(target, place_of(i), 0, source, place_of(i));
		if (sending)
			post_recv(far, i, place_of(i));
	}
	for (u32 i = 0; i < MESSAGES; i++)
		post_send(near, CASE_WORK(.id = i, .local = place_of(i), .remote = place_of(i)));
	expect_completions(near->send_cq, 0, MESSAGES, IBV_WC_SUCCESS);
	expect_completions(far->recv_cq, 0, sending ? MESSAGES : 0, IBV_WC_SUCCESS);
	expect_no_completion(far->recv_cq);
	verify(target);
}

/* Each addition returns the count of those before it, unless one ran twice. */
static void additions_run_once(void)
{
	struct end *near = impatient_pair();

	store_word(near->peer->buffer, 0, 0);
	for (u32 i = 0; i < MESSAGES; i++) {
		expect_word(near->buffer, i * sizeof(u64), i);
		post_send(near, WORK(ATOMIC_FETCH_AND_ADD, .id = i, .compare_add = 1,
				     .local = { i * sizeof(u64), sizeof(u64) }));
	}
	expect_completions(near->send_cq, 0, MESSAGES, IBV_WC_SUCCESS);
	expect_word(near->peer->buffer, 0, MESSAGES);
	verify(near->buffer);
	verify(near->peer->buffer);
}

/* The second entry of a P_Key table is another partition's, or nobody's. */
static void foreign_partition(void)
{
	struct end *near = IDLE_PAIR();

	near->attr.pkey_index = 1;
	connect_pair(near);
	post_message_recvs(near->peer, 0, 1);
	send_messages(near, 0, 1);
	expect_no_completion(near->peer->recv_cq);
	verify(near->peer->buffer);
}

const struct test_case link_cases[] = {
	CASE_OF(send_stream, stream, RC, SEND),
	CASE_OF(write_stream, stream, RC, RDMA_WRITE),
	CASE_OF(read_stream, stream, RC, RDMA_READ),
	CASE(additions_run_once),
	CASE_OF(foreign_partition, foreign_partition, UD, SEND),
	{}
};
