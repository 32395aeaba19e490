// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Inline data, whose gather list holds kernel addresses and no key. */
#include "kernel.h"

static void every_length(void)
{
	static const u32 requests[] = { 1, 60, 220, 880 };

	for (u32 i = 0; i < ARRAY_SIZE(requests); i++) {
		struct end *near = PAIR(.inline_bytes = requests[i], .sges = 3, .bytes = 4096);
		u32 most = near->cap.max_inline_data;

		CHECK(most >= requests[i]);
		send_from_kernel_addresses(near);
		CHECK_EQ(try_post_send(near, CASE_WORK(.local = LAYOUT(1, most + 1),
						       .flags = IB_SEND_INLINE)), EINVAL);
		for (u32 length = most; length; length -= 1 + length / 64) {
			note("%u bytes of %u", length, most);
			transfer(near, CASE_WORK(.local = { 1, length, 1 + (length - 1) % 3 },
						 .flags = IB_SEND_INLINE));
		}
	}
}

static void chain_is_copied(void)
{
	struct end *near = PAIR(.inline_bytes = 64), *far = near->peer;
	struct work chain[4];
	int posted;

	send_from_kernel_addresses(near);
	for (u32 i = 0; i < ARRAY_SIZE(chain); i++) {
		chain[i] = message(near, i);
		chain[i].flags = IB_SEND_INLINE;
	}
	CHECK_OK(try_post_chain(near, chain, ARRAY_SIZE(chain), &posted));
	memset(near->buffer->bytes, 0, near->buffer->size);

	post_message_recvs(far, 0, posted);
	expect_messages(far, 0, posted);
	verify(far->buffer);
}

/* Reads go by BlueFlame and plain sends by doorbell, through the same slots, for laps. */
static void beside_gathered_requests(void)
{
	struct end *near = PAIR(.inline_bytes = 64, .depth = 4);

	for (u32 i = 0; i < 100; i++) {
		transfer(near, WORK(RDMA_READ, .local = LAYOUT(0, 1 + i)));
		if (i % 3)
			ping(near);
	}
}

static void none_unless_asked_for(void)
{
	struct end *near = PAIR();

	CHECK_EQ(near->cap.max_inline_data, 0);
	transfer(near, WORK(SEND, .local = LAYOUT(0, 8), .flags = IB_SEND_INLINE));
}

const struct test_case inline_cases[] = {
	CASE_OF(rc_send, every_length, RC, SEND),
	CASE_OF(rc_write, every_length, RC, RDMA_WRITE),
	CASE_OF(ud_send, every_length, UD, SEND),
	CASE(chain_is_copied),
	CASE(beside_gathered_requests),
	CASE(none_unless_asked_for),
	{}
};
