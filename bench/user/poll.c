// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Polling a CQ whose completions are all there already. */
#include "meter.h"

static int poll_cq(void)
{
	return ibv_poll_cq(subject.cq, subject.budget, subject.wcs);
}

static void poll_batches(int asked, int found)
{
	u32 count = (1 + SAMPLES) * found;
	struct end *from = PAIR(.depth = count);
	int (*operation)(void) = poll_cq;

	post_message_recvs(from->peer, 0, count);
	send_messages(from, 0, count);
	settle();
	subject.cq = from->peer->recv_cq;
	subject.budget = asked;
	CHECK_EQ(operation(), found);
	if (floor_is_wanted())
		operation = floor_of_poll(found);

	meter_start();
	for (int i = 1; i <= SAMPLES; i++) {
		memset(subject.wcs, 0xff, sizeof(subject.wcs));
		CHECK_EQ(measure(operation), found);
		for (int j = 0; j < found; j++) {
			CHECK_EQ(subject.wcs[j].status, IBV_WC_SUCCESS);
			CHECK_EQ(subject.wcs[j].wr_id, i * found + j);
			CHECK_EQ(subject.wcs[j].byte_len, message(from, 0).local.length);
		}
	}
	meter_stop();
}

static void one(void)
{
	poll_batches(1, 1);
}

static void batch(void)
{
	poll_batches(BATCH, BATCH);
}

static void empty(void)
{
	poll_batches(BATCH, 0);
}

const struct test_case poll_cases[] = {
	CASE(one),
	CASE(batch),
	CASE(empty),
	{}
};
