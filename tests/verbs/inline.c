// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Inline data. The provider sends a lone inline request by BlueFlame. */
#include "user.h"

/* The provider grants a little more than the longest WQE can hold (W17). */
#define LONGEST_INLINE (this_case->type == IBV_QPT_UD ? 884U : 912U)

static void every_length(void)
{
	static const u32 requests[] = { 1, 60, 220, 880 };

	for (u32 i = 0; i < ARRAY_SIZE(requests); i++) {
		struct end *near = PAIR(.inline_bytes = requests[i], .sges = 3,
					.bytes = 4096);
		u32 most = near->cap.max_inline_data;

		CHECK(most >= requests[i]);
		if (most > LONGEST_INLINE)
			most = LONGEST_INLINE;
		/* Inline data needs no key. */
		near->buffer->lkey = 0;
		for (u32 length = most; length; length -= 1 + length / 64) {
			u32 pieces = 1 + (length - 1) % 3;

			note("%u bytes of %u", length, most);
			transfer(near, CASE_WORK(.local = { 1, length, pieces },
						 .flags = IBV_SEND_INLINE));
		}
	}
}

/* A chain goes by doorbell, and the sender may reuse its memory at once. */
static void copied_when_posted(void)
{
	struct end *near = PAIR(.inline_bytes = 64), *far = near->peer;
	struct work chain[4];
	int posted;

	for (u32 i = 0; i < ARRAY_SIZE(chain); i++) {
		chain[i] = message(near, i);
		chain[i].flags = IBV_SEND_INLINE;
	}
	CHECK_OK(try_post_chain(near, chain, ARRAY_SIZE(chain), &posted));
	memset(near->buffer->bytes, 0, near->buffer->size);

	post_message_recvs(far, 0, posted);
	expect_messages(far, 0, posted);
	verify(far->buffer);
}

const struct test_case inline_cases[] = {
	CASE_OF(rc_send, every_length, RC, SEND),
	CASE_OF(rc_write, every_length, RC, RDMA_WRITE),
	CASE_OF(ud_send, every_length, UD, SEND),
	CASE(copied_when_posted),
	{}
};
