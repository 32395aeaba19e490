// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion timestamps, against the host's clock. */
#include "user.h"

#define PAUSE_MS 200

DESTRUCTOR(cq, ibv_destroy_cq)

static u64 stamp_a_write(struct end *near, struct ibv_cq_ex *cq)
{
	struct ibv_poll_cq_attr attr = {};
	u64 stamp;

	post_send(near, WORK(RDMA_WRITE));
	AWAIT(!ibv_start_poll(cq, &attr), "no completion");
	CHECK_EQ(cq->status, IBV_WC_SUCCESS);
	stamp = ibv_wc_read_completion_ts(cq);
	ibv_end_poll(cq);
	return stamp;
}

/* Two stamps span the pause between them, and no more than the whole case. */
static void advance_at_the_reported_rate(void)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = 8,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(card_a.context, &init);
	struct ibv_device_attr_ex attr;
	u64 start, first, ticks, ms;
	struct end *near;

	CHECK_MADE(cq);
	defer(destroy_cq, cq);
	CHECK_OK(ibv_query_device_ex(card_a.context, NULL, &attr));
	near = PAIR(.send_cq = ibv_cq_ex_to_cq(cq));

	start = caller_now_ms();
	first = stamp_a_write(near, cq);
	caller_sleep_us(PAUSE_MS * 1000);
	ticks = (stamp_a_write(near, cq) - first) & attr.completion_timestamp_mask;
	CHECK(attr.hca_core_clock != 0);
	ms = ticks / attr.hca_core_clock;

	/* The two clocks may disagree by a little. */
	note("%llu ms by the card", ms);
	CHECK(ms >= PAUSE_MS * 9 / 10);
	CHECK(ms <= (caller_now_ms() - start) * 11 / 10);
}

const struct test_case timestamp_cases[] = {
	CASE(advance_at_the_reported_rate),
	{}
};
