// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion timestamps, against the card's clock as user space maps it. */
#include "user.h"

DESTRUCTOR(cq, ibv_destroy_cq)

static u64 read_clock(void)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	CHECK_OK(ibv_query_rt_values_ex(card_a.context, &values));
	return values.raw_clock.tv_nsec;
}

static u64 next_timestamp(struct ibv_cq_ex *cq)
{
	struct ibv_poll_cq_attr attr = {};
	u64 stamp;

	AWAIT(!ibv_start_poll(cq, &attr), "no completion");
	CHECK_EQ(cq->status, IBV_WC_SUCCESS);
	stamp = ibv_wc_read_completion_ts(cq);
	ibv_end_poll(cq);
	return stamp;
}

static void between_post_and_poll(void)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = 8,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(card_a.context, &init);
	struct ibv_device_attr_ex attr;
	struct end *near;

	CHECK_MADE(cq);
	defer(destroy_cq, cq);
	CHECK_OK(ibv_query_device_ex(card_a.context, NULL, &attr));
	near = PAIR(.send_cq = ibv_cq_ex_to_cq(cq));

	for (int i = 0; i < 20; i++) {
		u64 mask = attr.completion_timestamp_mask;
		u64 before = read_clock(), stamp, after;

		post_send(near, WORK(RDMA_WRITE));
		stamp = next_timestamp(cq);
		after = read_clock();
		REQUIRE(after > before && ((stamp - before) & mask) <= after - before,
			"stamp %#llx is not between %#llx and %#llx", stamp,
			before, after);
	}
}

const struct test_case timestamp_cases[] = {
	CASE(between_post_and_poll),
	{}
};
