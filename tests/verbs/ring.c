// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A provider's rings across a fork, and under several threads. Either provider passes these. */
#include <asm/processor-flags.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>
#include <x86intrin.h>

#include "user.h"

#define POSTERS		3
#define EACH		400
#define DEPTH		16

/* The parent writes to every ring while a child lives that once shared them. */
static void forked(void)
{
	struct end *near = PAIR(.srq = create_srq(&card_b, DEPTH, 1));
	int gate[2], status;
	pid_t child;

	CHECK_OK(pipe(gate));
	child = fork();
	if (!child) {
		close(gate[1]);
		_exit(read(gate[0], &status, 1));
	}
	CHECK(child > 0);

	for (u32 i = 0; i < 2 * near->cap.max_send_wr; i++) {
		ping(near);
		ping(near->peer);
	}
	ping(PAIR());
	close(gate[1]);
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}

static struct end *sender;
static atomic_uint next_id, sent, received, seen[2][POSTERS * EACH];
static const char *_Atomic failure;
static u64 deadline;

static bool goes_on(void)
{
	if (caller_now_ms() > deadline)
		failure = "the messages never all arrive";
	return !failure && (sent < POSTERS * EACH || received < POSTERS * EACH);
}

static void take_some(struct ibv_cq *cq, atomic_uint *total, atomic_uint *tally)
{
	struct ibv_wc wcs[3];
	int count = ibv_poll_cq(cq, ARRAY_SIZE(wcs), wcs);

	if (count < 0)
		failure = "polling failed";
	for (int i = 0; i < count; i++)
		if (wcs[i].status || wcs[i].wr_id >= POSTERS * EACH || tally[wcs[i].wr_id]++)
			failure = "a completion is in error, or came twice";
	*total += count;
	if (!count)
		caller_sleep_us(50);
}

static void poll_both(void)
{
	take_some(sender->send_cq, &sent, seen[0]);
	take_some(sender->peer->recv_cq, &received, seen[1]);
}

static void *post_and_poll(void *unused)
{
	for (int i = 0; i < EACH; i++) {
		struct ibv_recv_wr *bad_receive, receive = { .wr_id = next_id++ };
		struct ibv_send_wr *bad, send = {
			.wr_id = receive.wr_id,
			.opcode = IBV_WR_SEND,
			.send_flags = IBV_SEND_SIGNALED,
		};
		struct end *far = sender->peer;

		while (goes_on() && (far->srq ? ibv_post_srq_recv(far->srq, &receive, &bad_receive) :
						ibv_post_recv(far->qp, &receive, &bad_receive)))
			poll_both();
		while (goes_on() && ibv_post_send(sender->qp, &send, &bad))
			poll_both();
	}
	while (goes_on())
		poll_both();
	return NULL;
}

/* Every thread posts to and polls the same queues, whose CQs are resized all the while. */
static void share_queues(struct ibv_srq *srq)
{
	pthread_t threads[POSTERS];
	u32 resizes = 0;

	sender = PAIR(.depth = DEPTH, .srq = srq);
	deadline = caller_now_ms() + 6 * DEADLINE_MS;
	for (int i = 0; i < POSTERS; i++)
		CHECK_OK(pthread_create(&threads[i], NULL, post_and_poll, NULL));

	for (; goes_on(); caller_sleep_us(5000)) {
		int entries = 8 * DEPTH << resizes++ % 3;

		if (ibv_resize_cq(sender->send_cq, entries) ||
		    ibv_resize_cq(sender->peer->recv_cq, entries))
			failure = "resizing failed";
	}
	for (int i = 0; i < POSTERS; i++)
		CHECK_OK(pthread_join(threads[i], NULL));
	REQUIRE(!failure, "%s", failure);
	CHECK(resizes > 1);
}

static void threads_share_a_qp(void)
{
	share_queues(NULL);
}

static void threads_share_an_srq(void)
{
	share_queues(create_srq(&card_b, DEPTH - 1, 1));
}

static struct ibv_send_wr reused, stray = { .opcode = IBV_WR_RDMA_WRITE };
static _Atomic u64 *target;

static void reuse_once_done(int number)
{
	poll(NULL, 0, 1);
	if (*target)
		reused.next = &stray;
}

/* Stepping gives the card time to finish, and the request's owner time to link it anew. */
static void request_reused_in_mid_call(void)
{
	struct end *near = PAIR(.sges = 2);
	struct buffer *from = near->buffer, *to = near->peer->buffer;
	struct ibv_sge halves[] = { { from->addr, 4, from->lkey }, { from->addr, 4, from->lkey } };
	struct ibv_send_wr *bad;
	int err;

	target = (void *)to->bytes;
	store_word(from, 0, ~0ULL);
	expect_word(to, 0, ~0ULL);
	stray.send_flags = IBV_SEND_SIGNALED;
	CHECK(signal(SIGTRAP, reuse_once_done) != SIG_ERR);

	for (int tries = 0; !reused.next; tries++) {
		REQUIRE(tries < 20, "the write never arrives within the call");
		*target = 0;
		reused = (struct ibv_send_wr){
			.wr_id = 1,
			.opcode = IBV_WR_RDMA_WRITE,
			.send_flags = IBV_SEND_SIGNALED,
			.sg_list = halves,
			.num_sge = ARRAY_SIZE(halves),
			.wr.rdma = { to->addr, to->rkey },
		};
		__writeeflags(__readeflags() | X86_EFLAGS_TF);
		err = ibv_post_send(near->qp, &reused, &bad);
		__writeeflags(__readeflags() & ~X86_EFLAGS_TF);
		CHECK_OK(err);
		expect_completion(near->send_cq, 1, IBV_WC_SUCCESS);
	}
	expect_no_completion(near->send_cq);
	verify(to);
}

const struct test_case ring_cases[] = {
	CASE(forked),
	CASE(threads_share_a_qp),
	CASE(threads_share_an_srq),
	CASE(request_reused_in_mid_call),
	{}
};
