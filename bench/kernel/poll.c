// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Polling a CQ whose completions are all there already. */
#include "meter.h"

static void poll_batches(struct ib_cq *cq, int asked, int found)
{
	struct ib_wc *wcs = scratch(BATCH * sizeof(*wcs));

	settle();
	meter_start();
	for (u32 i = 0; i < SAMPLES; i++) {
		MEASURE(ib_poll_cq(cq, asked, wcs), found);
		for (int j = 0; j < found; j++) {
			CHECK_EQ(wcs[j].status, IB_WC_SUCCESS);
			CHECK_EQ(wcs[j].wr_id, i * found + j);
		}
	}
	meter_stop();
}

static void poll_receives(struct ib_srq *srq, u32 batch)
{
	u32 count = SAMPLES * batch;
	struct end *from = PAIR(.depth = count, .srq = srq, .loopback = true);

	post_message_recvs(from->peer, 0, count);
	send_messages(from, 0, count);
	poll_batches(from->peer->recv_cq, batch, batch);
}

static void send(void)
{
	struct end *from = PAIR(.depth = SAMPLES);

	post_message_recvs(from->peer, 0, SAMPLES);
	for (u32 i = 0; i < SAMPLES; i++)
		post_send(from, message(from, i));
	poll_batches(from->send_cq, 1, 1);
}

static void recv(void)
{
	poll_receives(NULL, 1);
}

static void srq(void)
{
	poll_receives(create_srq(&card_a, SAMPLES, 1), 1);
}

static void batch(void)
{
	poll_receives(NULL, BATCH);
}

static void empty(void)
{
	poll_batches(PAIR()->recv_cq, BATCH, 0);
}

const struct test_case poll_cases[] = {
	CASE(send),
	CASE(recv),
	CASE(srq),
	CASE(batch),
	CASE(empty),
	{}
};
