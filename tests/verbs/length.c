// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The longest messages, inline and not. */
#include "user.h"

/* The provider grants a little more than the longest WQE can hold (W17). */
static bool fits_a_wqe(u32 length)
{
	if (this_case->type == IBV_QPT_UD)
		return length <= 884;
	return this_case->opcode == IBV_WR_SEND || length <= 912;
}

static struct work inline_work(u32 length)
{
	return CASE_WORK(.local = { 1, length }, .flags = IBV_SEND_INLINE);
}

static void granted_inline(void)
{
	static const u32 requests[] = { 1, 200, 880 };

	for (u32 i = 0; i < ARRAY_SIZE(requests); i++) {
		struct end *near = PAIR(.inline_bytes = requests[i]);
		u32 granted = near->cap.max_inline_data;
		struct work work = inline_work(granted);

		note("%u bytes", granted);
		CHECK_EQ(try_post_send(near, inline_work(granted + 1)), ENOMEM);
		if (fits_a_wqe(granted))
			transfer(near, work);
		else
			execute(near, work, IBV_WC_LOC_QP_OP_ERR);
		verify(near->peer->buffer);
	}
}

/* Every entry of the list names the start of the buffer. */
static void repeat(const struct end *end, struct ibv_sge *list, u32 count,
		   u32 length)
{
	for (u32 i = 0; i < count; i++)
		layout_sges(end->buffer, LAYOUT(0, length), &list[i]);
}

static enum ibv_wc_status send_repeated(struct end *near, u32 count, u32 length,
					u32 extra)
{
	struct ibv_sge from[MAX_SGES], to[MAX_SGES];
	struct ibv_recv_wr recv = { .sg_list = to, .num_sge = (int)count };
	struct ibv_send_wr send = {
		.sg_list = from,
		.num_sge = (int)count,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};
	struct ibv_recv_wr *bad_recv;
	struct ibv_send_wr *bad_send;
	struct ibv_wc wc;

	repeat(near, from, count, length);
	repeat(near->peer, to, count, length);
	from[count - 1].length += extra;
	to[count - 1].length += extra;
	CHECK_OK(ibv_post_recv(near->peer->qp, &recv, &bad_recv));
	CHECK_OK(ibv_post_send(near->qp, &send, &bad_send));
	/* This takes longer than next_completion() would wait. */
	while (!ibv_poll_cq(near->send_cq, 1, &wc))
		settle();
	return wc.status;
}

static void longest_message(void)
{
	u32 count = card_a.max_sge, length;
	struct ibv_port_attr port;
	struct end *near, *far;

	CHECK_OK(ibv_query_port(card_a.context, 1, &port));
	length = port.max_msg_sz / count;
	near = IDLE_PAIR(.sges = count, .bytes = length + 1);
	far = near->peer;
	near->attr.path_mtu = port.active_mtu;
	far->attr.path_mtu = port.active_mtu;
	connect_pair(near);

	CHECK_EQ(send_repeated(near, count, length, 0), IBV_WC_SUCCESS);
	CHECK_EQ(next_completion(far->recv_cq).byte_len, port.max_msg_sz);
	expect_copy(far->buffer, LAYOUT(0, length), 0, near->buffer,
		    LAYOUT(0, length));
	CHECK_EQ(send_repeated(near, count, length, 1), IBV_WC_LOC_LEN_ERR);
	verify(far->buffer);
}

const struct test_case length_cases[] = {
	CASE_OF(rc_inline_send, granted_inline, RC, SEND),
	CASE_OF(rc_inline_write, granted_inline, RC, RDMA_WRITE),
	CASE_OF(uc_inline_send, granted_inline, UC, SEND),
	CASE_OF(ud_inline_send, granted_inline, UD, SEND),
	CASE(longest_message),
	{}
};
