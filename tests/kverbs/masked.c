// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Masked atomics, for which libibverbs has no opcode. */
#include "kernel.h"

static void run_masked(struct end *near, struct ib_atomic_wr *atomic,
		       u64 before, u64 after)
{
	bool add = atomic->wr.opcode == IB_WR_MASKED_ATOMIC_FETCH_AND_ADD;
	struct buffer *target = near->peer->buffer;
	struct ib_sge result;
	struct ib_wc wc;

	layout_sges(near->buffer, LAYOUT(0, 8), &result);
	atomic->wr.sg_list = &result;
	atomic->wr.num_sge = 1;
	atomic->remote_addr = target->addr;
	atomic->rkey = target->rkey;
	store_word(target, 0, before);

	wc = execute_wr(near, &atomic->wr);
	CHECK_EQ(wc.status, IB_WC_SUCCESS);
	CHECK_EQ(wc.opcode, add ? IB_WC_MASKED_FETCH_ADD : IB_WC_MASKED_COMP_SWAP);
	CHECK_EQ(wc.byte_len, 8);
	expect_word(near->buffer, 0, before);
	expect_word(target, 0, after);
	verify(near->buffer);
	verify(target);
}

static void compare_and_swap(void)
{
	struct ib_atomic_wr atomic = {
		.wr.opcode = IB_WR_MASKED_ATOMIC_CMP_AND_SWP,
		.compare_add = 0xff22ffffffffffff,
		.compare_add_mask = 0x00ff000000000000,
		.swap = 0xa1a2a3a4a5a6a7a8,
		.swap_mask = 0xff000000000000ff,
	};
	struct end *near = PAIR();

	CHECK(card_a.limits.masked_atomic_cap != IB_ATOMIC_NONE);
	run_masked(near, &atomic, 0x1122334455667788, 0xa1223344556677a8);
	run_masked(near, &atomic, 0x1123334455667788, 0x1123334455667788);
}

/* No carry leaves a bit that is set in the mask. */
static void fetch_and_add(void)
{
	struct ib_atomic_wr atomic = {
		.wr.opcode = IB_WR_MASKED_ATOMIC_FETCH_AND_ADD,
		.compare_add = 0x0000000100010001,
		.compare_add_mask = 0x0000000080008000,
	};

	run_masked(PAIR(), &atomic, 0x0000ffffffffffff, 0x0001000000000000);
}

const struct test_case masked_cases[] = {
	CASE(compare_and_swap),
	CASE(fetch_and_add),
	{}
};
